---
- name: Observe and decide for this part alone
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
  vars:
    __gpu_alone: [cuda_env]
  when: not __gpu_orchestrated | default(false)

- name: Carry out the steps
  ansible.builtin.include_tasks:
    file: "{{ __cuda_env_work['tasks'] | default('drop_ins') }}.yml"
    apply:
      environment: "{{ __gpu_environment }}"
  vars:
    __cuda_env_work: "{{ gpu_plan_result['plan']['work']['cuda_env'] | default({}) }}"
  when: "'cuda_env' in gpu_plan_result['plan']['work']"
