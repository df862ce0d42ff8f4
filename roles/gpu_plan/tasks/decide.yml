---
- name: Work out the stack that fits
  gpulab.cuda.cuda_matrix:
    request: "{{ __gpu_observed['request'] }}"
    uniform: "{{ __gpu_uniform['stacks'][inventory_hostname] | default({}) }}"
    done: "{{ __gpu_done }}"
    held: "{{ __gpu_held }}"
    explain: "{{ __gpu_plan_explain | default('never') }}"
  register: gpu_plan_result
  when: __gpu_observed is not unreachable
  # Where a report follows, a conflict is a status.
  failed_when: >-
    gpu_plan_result['plan'] is undefined
    or not (gpu_plan_result['plan']['feasible'] or __gpu_orchestrated is defined or __gpu_reporting is defined)
