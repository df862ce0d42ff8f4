---
- name: Record each host
  gpulab.cuda.host_report:
    folder: "{{ gpu_report_dir }}"
    fail_on: "{{ gpu_fail_on }}"
  register: gpu_report_result
  become: false

- name: Report the fleet  # noqa: run-once[task]
  gpulab.cuda.fleet_report:
    folder: "{{ gpu_report_dir }}"
    prometheus: "{{ gpu_report_prometheus }}"
    lock_file: "{{ __gpu_observed['request']['lock_file'] | default('') }}"
    lock_update: "{{ __gpu_observed['request']['lock_update'] | default(false) }}"
  run_once: true

- name: Publish the report  # noqa: run-once[task]
  gpulab.cuda.publish_report:
    folder: "{{ gpu_report_dir }}"
    dest: "{{ gpu_report_publish_dir }}"
    remote: "{{ true if gpu_report_publish_host else false }}"
    prometheus: "{{ gpu_report_prometheus }}"
  delegate_to: "{{ gpu_report_publish_host | default('localhost', true) }}"
  run_once: true
  when: (gpu_report_publish_dir or gpu_report_publish_host) is truthy and not ansible_check_mode

- name: Fail the hosts that need a person
  ansible.builtin.fail:
    msg: "The status is {{ gpu_report_result['status'] }}. The lines under the table say why."
  vars:
    __report_told_by_table: true
  when: gpu_report_result['fails']
