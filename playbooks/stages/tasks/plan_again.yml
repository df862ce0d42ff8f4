---
- name: See how the host is now
  block:
    - name: Observe and decide again
      ansible.builtin.include_role:
        name: gpulab.cuda.gpu_plan
        tasks_from: again.yml
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: note_failure.yml
