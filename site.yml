---
- name: Run the site playbook of this checkout
  ansible.builtin.import_playbook: playbooks/site.yml
