---
- name: Observe and decide for this part alone
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
  vars:
    __gpu_alone: [torch]
  when: not __gpu_orchestrated | default(false)

- name: Carry out the steps
  ansible.builtin.include_tasks: environment.yml
  vars:
    __torch_work: "{{ gpu_plan_result['plan']['work']['torch'] | default({}) }}"
  when: "'torch' in gpu_plan_result['plan']['work']"
