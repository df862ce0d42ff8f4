---
- name: Keep the first failure for the report
  ansible.builtin.set_fact:
    __gpu_host: "{{ __gpu_host | combine({'failure': {'task': ansible_failed_task['name'], 'result': ansible_failed_result}}) }}"
  when: not __gpu_host['failure']
