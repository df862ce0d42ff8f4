---
ansible:
  env:
    GPULAB_NEEDS: ""
