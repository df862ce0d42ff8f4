---
- name: Observe the host
  gpulab.cuda.observe_host:
  register: __gpu_observed

- name: Agree on one stack for each uniform group  # noqa: run-once[task]
  gpulab.cuda.uniform_stacks:
  register: __gpu_uniform
  run_once: true

- name: Work out the stack that fits
  gpulab.cuda.plan_host:
  register: gpu_plan_result
