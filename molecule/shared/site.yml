---
- name: Converge the whole stack
  ansible.builtin.import_playbook: ../../site.yml
