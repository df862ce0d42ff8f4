---
- name: Start with no failure and no step taken
  ansible.builtin.set_fact:
    __gpu_host:
      failure: null
      first_plan: null
      done: []
      held: ""
      scheduler_jobs: []
      environment: {}
