---
- name: Queue the host for the rollout
  ansible.builtin.group_by:
    key: gpulab_driver_changes
  changed_when: false
