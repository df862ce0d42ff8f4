---
- name: Carry out the steps
  ansible.builtin.include_tasks:
    file: "{{ __nvidia_driver_work['tasks'] | default('linux') }}.yml"
    apply:
      environment: "{{ __gpu_host['environment'] }}"
  vars:
    __nvidia_driver_work: "{{ gpu_plan_result['plan']['work']['nvidia_driver'] | default({}) }}"
