---
- name: Act
  hosts: "{{ gpu_hosts | default('all', true) }}"
  gather_facts: false
  become: "{{ not __gpu_observed['windows'] | default(false) }}"
  ignore_unreachable: true
  tags: [always]
  vars:
    __gpu_orchestrated: true
  tasks:
    - name: Change the hosts that have steps, but for those whose working driver changes
      ansible.builtin.include_tasks: "tasks/{{ 'queue' if __gpu_work['nvidia_driver']['rollout'] | default(false) else 'act' }}.yml"
      vars:
        __gpu_work: "{{ gpu_plan_result['plan']['work'] | default({}) }}"
      when: not __gpu_failure and __gpu_work | length > 0
