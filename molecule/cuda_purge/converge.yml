---
- name: Purge, and in check mode also visit a fresh host
  hosts: "{{ 'all' if ansible_check_mode else 'all:!untouched' }}"
  gather_facts: false
  become: true
  tasks:
    - name: Save a file in the environment, while there is one
      ansible.builtin.shell:
        cmd: echo loss > /opt/torch/results.csv
        removes: /opt/torch

    - name: Run the role alone
      ansible.builtin.include_role:
        name: gpulab.cuda.cuda_purge
      vars:
        cuda_purge_confirm: true
