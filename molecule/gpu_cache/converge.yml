---
- name: Set the cache up
  ansible.builtin.import_playbook: gpulab.cuda.cache
