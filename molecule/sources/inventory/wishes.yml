---
# The names say what each host is: see tests/lab/stand_ins.py.
all:
  vars:
    cuda_toolkit_version: none
    cudnn_version: none
    torch_version: none
    gpu_reboot: when_needed
    gpu_verify_level: install
  hosts:
    gtx1080ti-ubuntu2204-desktop:
      nvidia_driver_version: 580.95.05
      nvidia_driver_options: {NVreg_EnableGpuFirmware: 0}
      # No such name exists, so this host reaches the site only through the proxy.
      gpu_mirrors: {nvidia: "http://vendor.invalid"}
      gpu_proxy: "{{ lab_site }}"
    rtx5090-ubuntu2404:
      cuda_toolkit_version: ["13.0.1", "13.1"]
      cuda_toolkit_gcc: "11"
    rtx3090-mint22:
      nvidia_driver_source: distro
      cuda_toolkit_version: "13.0"
      cuda_toolkit_packages: runtime
    rtx3090-ubuntu2404-secureboot:
    h100-rocky9-nvswitch:
      nvidia_driver_version: "580"
      cuda_toolkit_version: "13.0.1"
      cuda_toolkit_packages: compiler
      cuda_toolkit_gcc: "11"
    rtx3090-alma10:
      nvidia_driver_version: "580"
    rtx3090-leap15:
      nvidia_driver_version: "580"
      cuda_toolkit_version: "13.0.1"
      cuda_toolkit_packages: runtime
    rtx3090-ubuntu2204-local:
      nvidia_driver_version: "580"
      nvidia_driver_source: local_installer
      cuda_toolkit_version: "13.0"
      cuda_toolkit_source: local_installer
    rtx3090-ubuntu2404-runfile:
      nvidia_driver_source: runfile
      cuda_toolkit_version: "13.0"
      cuda_toolkit_source: runfile
    rtx3090-wsl:
      cuda_toolkit_version: "13.0"
    rtx3090-debian12-containers:
      container_toolkit_version: auto
      container_toolkit_docker: true
      container_toolkit_users: [student]
    rtx3090-ubuntu2404-refusing:
      nvidia_driver_version: none
      gpu_verify_level: none
