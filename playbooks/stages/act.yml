---
- name: Act
  hosts: "{{ gpu_hosts | default('all', true) }}"
  gather_facts: false
  become: "{{ not __gpu_observed['windows'] | default(false) }}"
  ignore_unreachable: true
  tags: [always]
  vars:
    __gpu_run: {orchestrated: true}
  tasks:
    - name: Change the hosts that have steps, but for those whose working driver changes
      ansible.builtin.include_role:
        name: gpulab.cuda.gpu_plan
        tasks_from: act_or_queue.yml
      when: not __gpu_host['failure'] and 'has_work' in gpu_plan_result
