---
- name: Resume the Slurm node
  ansible.builtin.command:
    argv: [scontrol, update, "NodeName={{ gpu_drain_node | default(inventory_hostname_short, true) }}", State=RESUME]
  delegate_to: "{{ gpu_drain_from | default(inventory_hostname, true) }}"
  become: "{{ gpu_drain_from not in ['localhost', '127.0.0.1'] }}"
  when:
    - __nvidia_driver_slurm['rc'] | default(1) == 0
    - "'Reason=' not in __nvidia_driver_slurm['stdout'] or 'Reason=gpulab.cuda' in __nvidia_driver_slurm['stdout']"
  changed_when: true
