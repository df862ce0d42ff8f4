---
- name: Begin
  ansible.builtin.import_tasks: forget.yml

- name: Plan
  ansible.builtin.import_tasks: plan.yml
