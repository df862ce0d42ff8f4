---
- name: Run the verify playbook of this checkout
  ansible.builtin.import_playbook: playbooks/verify.yml
