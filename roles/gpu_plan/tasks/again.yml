---
- name: Observe
  ansible.builtin.import_tasks: observe.yml

- name: Decide
  ansible.builtin.import_tasks: decide.yml
