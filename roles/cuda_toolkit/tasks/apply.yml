---
- name: Carry out the steps
  ansible.builtin.include_tasks:
    file: "{{ __cuda_toolkit_work['tasks'] | default('linux') }}.yml"
    apply:
      environment: "{{ __gpu_host['environment'] }}"
  vars:
    __cuda_toolkit_work: "{{ gpu_plan_result['plan']['work']['cuda_toolkit'] | default({}) }}"
