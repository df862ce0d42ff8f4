---
- name: Carry out the steps
  ansible.builtin.include_tasks:
    file: "{{ __cudnn_work['tasks'] | default('merge') }}.yml"
    apply:
      environment: "{{ __gpu_host['environment'] }}"
  vars:
    __cudnn_all: "{{ gpu_plan_result['plan']['work']['cudnn'] | default({}) }}"
  loop: "{{ [__cudnn_all] + __cudnn_all['others'] | default([]) }}"
  loop_control:
    loop_var: __cudnn_work
    label: "{{ __cudnn_work['dest'] | default('') }}"
  when: __cudnn_work | reject('eq', 'others') | list | length > 0
