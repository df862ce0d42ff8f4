---
- name: Observe and decide for this part alone
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
  vars:
    __gpu_purging: true
  when: not __gpu_orchestrated | default(false)

- name: Carry out the steps
  ansible.builtin.include_tasks:
    file: "{{ __cuda_purge_work['tasks'] | default('linux') }}.yml"
    apply:
      environment: "{{ __gpu_environment }}"
  vars:
    __cuda_purge_work: "{{ gpu_plan_result['plan']['work']['cuda_purge'] | default({}) }}"
  when: "'cuda_purge' in gpu_plan_result['plan']['work']"
