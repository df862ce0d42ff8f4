---
- name: Observe the host
  gpulab.cuda.observe_host:
    again: true
  register: __gpu_observed

- name: Decide
  ansible.builtin.import_tasks: decide.yml
