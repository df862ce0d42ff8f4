---
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Boot the scenario's hosts
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab.molecule_hosts, create]
        chdir: "{{ playbook_dir }}/../../tests"
      changed_when: true
