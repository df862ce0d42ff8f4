---
- name: Run the plan playbook of this checkout
  ansible.builtin.import_playbook: playbooks/plan.yml
