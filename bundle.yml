---
- name: Run the bundle playbook of this checkout
  ansible.builtin.import_playbook: playbooks/bundle.yml
