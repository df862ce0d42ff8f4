---
# No observation would show that one of these was lost with its connection.
- name: Run the site's tasks before the change
  ansible.builtin.include_tasks:
    file: "{{ gpu_before_change_tasks }}"
    apply:
      ignore_unreachable: false
