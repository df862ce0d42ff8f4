---
- name: Resume the Kubernetes node
  ansible.builtin.command:
    argv: "{{ item }}"
  loop:
    - [kubectl, uncordon, "{{ __nvidia_driver_node }}"]
    - [kubectl, annotate, node, "{{ __nvidia_driver_node }}", gpulab.cuda/drained-]
  delegate_to: "{{ gpu_drain_from | default('localhost', true) }}"
  become: false
  vars:
    __nvidia_driver_node: "{{ gpu_drain_node | default(inventory_hostname_short, true) }}"
    __nvidia_driver_before: "{{ __nvidia_driver_kubernetes['stdout'] | from_json }}"
  when:
    - __nvidia_driver_kubernetes['rc'] | default(1) == 0
    - >-
      not __nvidia_driver_before['spec']['unschedulable'] | default(false)
      or 'gpulab.cuda/drained' in __nvidia_driver_before['metadata']['annotations'] | default({})
  changed_when: true
