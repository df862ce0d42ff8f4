---
- name: See how the host is now
  block:
    - name: Observe and decide again
      ansible.builtin.import_tasks: again.yml
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: note_failure.yml
