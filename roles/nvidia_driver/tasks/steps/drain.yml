---
- name: Drain the node, and wait for its jobs
  gpulab.cuda.scheduler_node:
    scheduler: "{{ __nvidia_driver_step['scheduler'] }}"
    node: "{{ gpu_drain_node | default(inventory_hostname_short, true) }}"
    state: drained
    wait: "{{ __nvidia_driver_step['wait'] }}"
  delegate_to: "{{ __nvidia_driver_scheduler_host }}"
  become: "{{ __nvidia_driver_scheduler_needs_root }}"
  register: __nvidia_driver_answer

- name: Keep the scheduler's jobs for the plan
  ansible.builtin.set_fact:
    __gpu_host: "{{ __gpu_host | combine({'scheduler_jobs': __nvidia_driver_answer['jobs'] | default([])}) }}"
