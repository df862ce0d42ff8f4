---
- name: Observe and decide for this part alone
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
  vars:
    __gpu_alone: [container_toolkit]
  when: not __gpu_orchestrated | default(false)

- name: Carry out the steps
  ansible.builtin.include_tasks:
    file: "{{ __container_toolkit_work['tasks'] | default('linux') }}.yml"
    apply:
      environment: "{{ __gpu_environment }}"
  vars:
    __container_toolkit_work: "{{ gpu_plan_result['plan']['work']['container_toolkit'] | default({}) }}"
  when: "'container_toolkit' in gpu_plan_result['plan']['work']"
