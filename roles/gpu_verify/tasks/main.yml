---
- name: Observe and decide
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
  vars:
    __gpu_explain: never
    __gpu_as_found: true

- name: Prove
  ansible.builtin.import_tasks: prove.yml
