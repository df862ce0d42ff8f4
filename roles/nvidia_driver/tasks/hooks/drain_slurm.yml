---
- name: Drain the Slurm node
  delegate_to: "{{ gpu_drain_from | default(inventory_hostname, true) }}"
  become: "{{ gpu_drain_from not in ['localhost', '127.0.0.1'] }}"
  vars:
    __nvidia_driver_node: "{{ gpu_drain_node | default(inventory_hostname_short, true) }}"
  block:
    - name: Ask Slurm about the node
      ansible.builtin.command:
        argv: [scontrol, show, node, "{{ __nvidia_driver_node }}"]
      register: __nvidia_driver_slurm
      changed_when: false

    # One that someone else has taken out keeps its reason, and is not resumed.
    - name: Let Slurm start no more jobs there
      ansible.builtin.command:
        argv: [scontrol, update, "NodeName={{ __nvidia_driver_node }}", State=DRAIN, Reason=gpulab.cuda]
      when: "'Reason=' not in __nvidia_driver_slurm['stdout']"
      changed_when: true
