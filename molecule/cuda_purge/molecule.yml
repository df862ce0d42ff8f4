---
ansible:
  env:
    GPULAB_NEEDS: "nvidia_driver cuda_toolkit cudnn cuda_env torch"
  playbooks:
    converge: converge.yml
