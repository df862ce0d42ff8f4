---
- name: Observe and decide
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
  vars:
    __gpu_run: {explain: never, as_found: true, reporting: true}

- name: Read the last proof
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_verify
    tasks_from: prove.yml
  vars:
    __gpu_run: {prove: never, reporting: true}

- name: Report
  ansible.builtin.import_tasks: report.yml
