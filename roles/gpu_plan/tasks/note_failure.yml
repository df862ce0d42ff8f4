---
- name: Keep the first failure for the report
  ansible.builtin.set_fact:
    __gpu_failure:
      task: "{{ ansible_failed_task['name'] }}"
      result: "{{ ansible_failed_result }}"
  when: not __gpu_failure | default(false)
