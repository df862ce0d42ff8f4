---
- name: Converge the whole stack
  ansible.builtin.import_playbook: ../../site.yml
  vars:
    # One host is meant to be a conflict. The tests also run with the default, and look at the exit status.
    gpu_fail_on: [failed, unreachable]
