---
ansible:
  env:
    GPULAB_NEEDS: "cuda_toolkit cudnn"
