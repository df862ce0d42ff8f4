---
- name: Observe, and list what would be removed
  ansible.builtin.import_playbook: stages/decide.yml
  vars:
    __gpu_explain: always
    __gpu_purging: true

- name: Remove it, if that is confirmed
  ansible.builtin.import_playbook: stages/act.yml

- name: Report
  ansible.builtin.import_playbook: stages/report.yml
  vars:
    __gpu_prove: never
