---
# Failures are rescued, so Ansible's own max_fail_percentage would never see them.
- name: Hold the host back after too many failures
  ansible.builtin.set_fact:
    __gpu_host: "{{ __gpu_host | combine({'held': __plan_reason}) }}"
  vars:
    __plan_reason: >-
      The driver change failed on {{ __plan_failed_hosts | join(', ') }}, so this host was left as it is
      (gpu_max_failures is {{ __plan_most_failures }}).
    __plan_failed_hosts: >-
      {{ groups['gpulab_failed_driver_changes'] | default([]) | union(__plan_dropped_out) | sort }}
    __plan_dropped_out: "{{ groups['gpulab_driver_changes'] | intersect(ansible_play_hosts_all) | difference(ansible_play_hosts) }}"
    __plan_most_failures: "{{ gpu_max_failures | default('') | gpulab.cuda.failure_limit }}"
  when: __plan_failed_hosts | length >= __plan_most_failures | int

- name: See whether the host is still idle, now that its turn has come
  ansible.builtin.import_tasks: plan_again.yml

- name: Change the driver
  ansible.builtin.include_tasks: act.yml
  when: not __gpu_host['failure'] and 'nvidia_driver' in gpu_plan_result['plan']['work'] | default({})

- name: Count a failed change
  ansible.builtin.group_by:
    key: gpulab_failed_driver_changes
  changed_when: false
  when: >-
    __gpu_host['first_plan'] is mapping and (
      __gpu_host['failure'] is mapping
      or gpu_plan_result['plan'] is undefined
      or gpu_plan_result['plan']['rolled_back'] | default(false, true) is string
      or gpu_plan_result['plan']['unfinished'] | default(false)
      or not gpu_plan_result['plan']['driver_works'] | default(false))
