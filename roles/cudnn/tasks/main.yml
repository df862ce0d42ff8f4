---
- name: Observe and decide for this part alone
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
  vars:
    __gpu_alone: [cudnn]
  when: not __gpu_orchestrated | default(false)

- name: Carry out the steps
  ansible.builtin.include_tasks: merge.yml
  vars:
    __cudnn_work: "{{ gpu_plan_result['plan']['work']['cudnn'] | default({}) }}"
  when: "'cudnn' in gpu_plan_result['plan']['work']"
