---
- name: Run the cache playbook of this checkout
  ansible.builtin.import_playbook: playbooks/cache.yml
