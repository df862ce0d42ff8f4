---
- name: Run the report playbook of this checkout
  ansible.builtin.import_playbook: playbooks/report.yml
