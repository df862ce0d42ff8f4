---
- name: Converge, and in check mode also visit a fresh host
  hosts: "{{ 'all' if ansible_check_mode else 'all:!untouched' }}"
  gather_facts: false
  become: true
  tasks:
    - name: Run the role alone
      ansible.builtin.include_role:
        name: gpulab.cuda.{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}
