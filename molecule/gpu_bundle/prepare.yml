---
- name: Prepare
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Note the files, which gathering must not touch
      ansible.builtin.shell: lab-files > /run/lab-files
      changed_when: false
