---
- name: Observe and decide for this part alone
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
  vars:
    __gpu_alone: [nvidia_driver]
  when: not __gpu_orchestrated | default(false)

- name: Carry out the steps
  ansible.builtin.include_tasks:
    file: "{{ __nvidia_driver_work['tasks'] | default('linux') }}.yml"
    apply:
      environment: "{{ __gpu_environment }}"
  vars:
    __nvidia_driver_work: "{{ gpu_plan_result['plan']['work']['nvidia_driver'] | default({}) }}"
  when: "'nvidia_driver' in gpu_plan_result['plan']['work']"

- name: Fail for a change that was undone
  ansible.builtin.fail:
    msg: "{{ gpu_plan_result['plan']['rolled_back'] }}"
  when: not __gpu_orchestrated | default(false) and gpu_plan_result['plan']['rolled_back'] | default(false, true) is string
