---
- name: Gather for two twins, and for a host that has a gatherer
  ansible.builtin.import_playbook: gpulab.cuda.bundle
  vars:
    gpu_hosts: rtx3090-ubuntu2204,rtx3090-leap15,rtx3090-rocky9-offline
