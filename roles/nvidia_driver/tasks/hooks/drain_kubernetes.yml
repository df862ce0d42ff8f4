---
- name: Drain the Kubernetes node
  delegate_to: "{{ gpu_drain_from | default('localhost', true) }}"
  become: false
  vars:
    __nvidia_driver_node: "{{ gpu_drain_node | default(inventory_hostname_short, true) }}"
  block:
    - name: Ask Kubernetes about the node
      ansible.builtin.command:
        argv: [kubectl, get, node, "{{ __nvidia_driver_node }}", --output=json]
      register: __nvidia_driver_kubernetes
      changed_when: false

    # One that someone else has cordoned gets no mark, and is not resumed.
    - name: Mark the node as ours to resume
      ansible.builtin.command:
        argv: [kubectl, annotate, --overwrite, node, "{{ __nvidia_driver_node }}", gpulab.cuda/drained=true]
      when: not (__nvidia_driver_kubernetes['stdout'] | from_json)['spec']['unschedulable'] | default(false)
      changed_when: true

    - name: Evict the node's pods
      ansible.builtin.command:
        argv: [kubectl, drain, "{{ __nvidia_driver_node }}", --ignore-daemonsets, --delete-emptydir-data, "--timeout={{ gpu_drain_timeout | int }}s"]
      changed_when: true
