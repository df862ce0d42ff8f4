---
# The cache is real Squid on real Debian. Its clients are stand-ins.
all:
  vars:
    gpu_cache: nocard
    nvidia_driver_version: none
    cuda_toolkit_version: "13.0"
    cuda_toolkit_packages: compiler
    cudnn_version: none
    torch_version: none
    gpu_verify_level: none
  hosts:
    nocard:
      gpu_cache_listen: 127.0.0.1
      gpu_cache_port: "{{ lab_spare_port }}"
      gpu_cache_size: 2 GB
    rtx3090-ubuntu2404-alone:
      gpu_cache: "false"
    rtx3090-ubuntu2404-a:
    rtx3090-ubuntu2404-b:
    rtx3090-ubuntu2404-c:
    rtx3090-rocky9-a:
      cuda_toolkit_packages: runtime
    rtx3090-rocky9-b:
      cuda_toolkit_packages: runtime
