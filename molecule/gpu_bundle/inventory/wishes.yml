---
# Between them they take every kind of source. The tests cut the network of those that are named offline.
all:
  vars:
    gpu_bundle: "{{ gpu_report_dir | dirname }}/my bundle"
    nvidia_driver_version: "580"
    cuda_toolkit_version: "13.0"
    cuda_toolkit_packages: runtime
    cudnn_version: none
    torch_version: none
    gpu_reboot: when_needed
    gpu_verify_level: install
  hosts:
    rtx3090-ubuntu2204: &installers
      nvidia_driver_source: local_installer
      cuda_toolkit_source: runfile
    rtx3090-ubuntu2204-offline: *installers
    rtx3090-rocky9:
    rtx3090-rocky9-offline:
      gpu_bundle_gatherer: rtx3090-rocky9
    rtx3090-leap15:
    rtx3090-leap15-offline:
