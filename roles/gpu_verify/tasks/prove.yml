---
- name: Prove the stack
  gpulab.cuda.prove_host:
  register: gpu_verify_result
