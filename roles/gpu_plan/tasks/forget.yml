---
- name: Start with no failure and no step taken
  ansible.builtin.set_fact:
    __gpu_failure: false
    __gpu_first_plan: {}
    __gpu_done: []
    __gpu_held: ""
    __gpu_drained: {}
