---
- name: Destroy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the scenario's hosts
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab.molecule_hosts, destroy]
        chdir: "{{ playbook_dir }}/../../tests"
      changed_when: true
