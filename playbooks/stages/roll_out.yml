---
- name: Change working drivers, a batch at a time
  hosts: "{{ 'gpulab_driver_changes' if 'gpulab_driver_changes' in groups else '!all' }}"
  serial: "{{ gpu_serial | default('') | gpulab.cuda.batches if 'gpulab_driver_changes' in groups else 1 }}"
  gather_facts: false
  become: "{{ not __gpu_observed['windows'] | default(false) }}"
  ignore_unreachable: true
  tags: [always]
  vars:
    __gpu_run: {orchestrated: true, only: [nvidia_driver]}
  tasks:
    - name: Change the driver
      ansible.builtin.include_role:
        name: gpulab.cuda.gpu_plan
        tasks_from: roll_out.yml

- name: Change the rest on those hosts
  hosts: "{{ 'gpulab_driver_changes' if 'gpulab_driver_changes' in groups else '!all' }}"
  gather_facts: false
  become: "{{ not __gpu_observed['windows'] | default(false) }}"
  ignore_unreachable: true
  tags: [always]
  vars:
    __gpu_run: {orchestrated: true}
  tasks:
    - name: Change the hosts that still have steps
      ansible.builtin.include_role:
        name: gpulab.cuda.gpu_plan
        tasks_from: act.yml
      when: not __gpu_host['failure'] and gpu_plan_result['plan']['work'] | default({}) | length > 0
