---
- name: Observe the host
  gpulab.cuda.observe_host:
    again: true
  register: __gpu_observed

- name: Work out the stack that fits
  gpulab.cuda.plan_host:
    again: true
  register: gpu_plan_result
