---
- name: Act
  hosts: "{{ gpu_hosts | default('all', true) }}"
  gather_facts: false
  become: true
  ignore_unreachable: true
  tags: [always]
  vars:
    __gpu_orchestrated: true
  tasks:
    - name: Change the hosts that have steps
      ansible.builtin.include_tasks: tasks/act.yml
      when: not __gpu_failure and gpu_plan_result['plan']['work'] | default({}) | length > 0
