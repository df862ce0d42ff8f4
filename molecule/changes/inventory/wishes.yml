---
all:
  vars:
    nvidia_driver_version: "580"
    cuda_toolkit_version: none
    cudnn_version: none
    torch_version: none
    gpu_reboot: when_needed
    gpu_verify_level: install
  hosts:
    rtx3090-ubuntu2404-1:
    rtx3090-ubuntu2404-2:
    rtx3090-ubuntu2404-3:
    rtx3090-ubuntu2404-4:
    rtx3090-ubuntu2404-5:
      cuda_toolkit_version: ["13.0", "13.1"]
