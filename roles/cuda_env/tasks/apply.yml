---
- name: Carry out the steps
  ansible.builtin.include_tasks:
    file: "{{ __cuda_env_work['tasks'] | default('drop_ins') }}.yml"
    apply:
      environment: "{{ __gpu_host['environment'] }}"
  vars:
    __cuda_env_work: "{{ gpu_plan_result['plan']['work']['cuda_env'] | default({}) }}"
