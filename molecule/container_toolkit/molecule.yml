---
ansible:
  env:
    GPULAB_NEEDS: "nvidia_driver"
