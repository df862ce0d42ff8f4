---
- name: Observe and decide for this part alone
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
  vars:
    __gpu_alone: [cuda_toolkit]
  when: not __gpu_orchestrated | default(false)

- name: Carry out the steps
  ansible.builtin.include_tasks:
    file: "{{ __cuda_toolkit_work['tasks'] | default('linux') }}.yml"
    apply:
      environment: "{{ __gpu_environment }}"
  vars:
    __cuda_toolkit_work: "{{ gpu_plan_result['plan']['work']['cuda_toolkit'] | default({}) }}"
  when: "'cuda_toolkit' in gpu_plan_result['plan']['work']"
