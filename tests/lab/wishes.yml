---
# Debian's own packages and PyPI are the sources that every test machine reaches. No card in the lab can run a kernel.
all:
  vars:
    nvidia_driver_source: distro
    cuda_toolkit_source: distro
    cudnn_source: pypi
    torch_source: pypi
    gpu_reboot: when_needed
    gpu_verify_level: install
