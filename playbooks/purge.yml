---
- name: Observe, and list what would be removed
  ansible.builtin.import_playbook: stages/decide.yml
  vars:
    __gpu_run: {orchestrated: true, explain: always, purging: true}

- name: Remove it, if that is confirmed
  ansible.builtin.import_playbook: stages/act.yml

- name: Report
  ansible.builtin.import_playbook: stages/report.yml
  vars:
    __gpu_run: {orchestrated: true, prove: never}
