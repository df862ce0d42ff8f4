---
- name: Run the purge playbook of this checkout
  ansible.builtin.import_playbook: playbooks/purge.yml
