---
- name: Observe and decide
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
  vars:
    __gpu_run: {explain: never, as_found: true}

- name: Prove
  ansible.builtin.import_tasks: prove.yml
