---
- name: Resume the node
  gpulab.cuda.scheduler_node:
    scheduler: "{{ __nvidia_driver_step['scheduler'] }}"
    node: "{{ gpu_drain_node | default(inventory_hostname_short, true) }}"
    state: resumed
  delegate_to: "{{ __nvidia_driver_scheduler_host }}"
  become: "{{ __nvidia_driver_scheduler_needs_root }}"
  register: __nvidia_driver_answer
