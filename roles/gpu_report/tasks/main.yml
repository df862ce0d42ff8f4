---
- name: Observe and decide
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_verify
  vars:
    __gpu_prove: never
    __gpu_reporting: true

- name: Report
  ansible.builtin.import_tasks: report.yml
