---
- name: Download and check the installer
  ansible.builtin.include_tasks: download.yml

- name: Run it
  ansible.builtin.include_tasks: run.yml
