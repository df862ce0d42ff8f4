---
- name: Observe and decide
  ansible.builtin.import_role:
    name: gpulab.cuda.gpu_plan

- name: Gather
  ansible.builtin.import_tasks: gather.yml
