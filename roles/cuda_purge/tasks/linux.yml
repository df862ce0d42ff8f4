---
- name: Remove what the plan lists
  gpulab.cuda.stack_removal:
    removal: "{{ __cuda_purge_work['removal'] }}"
