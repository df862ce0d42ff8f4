---
- name: Note whether the host's users will be disturbed
  ansible.builtin.set_fact:
    __nvidia_driver_hooks: "{{ __nvidia_driver_work['hooks'] }}"
    __nvidia_driver_drain: "{{ gpu_drain | default('none', true) | string | trim | lower }}"

- name: Refuse an unknown scheduler
  ansible.builtin.fail:
    msg: gpu_drain is '{{ gpu_drain }}', but must be none, slurm or kubernetes.
  when: __nvidia_driver_drain not in ['none', 'slurm', 'kubernetes']

- name: Change the driver between the hooks
  block:
    - name: Run the hooks before the change
      ansible.builtin.include_tasks: "{{ __nvidia_driver_hook }}"
      loop: "{{ [gpu_before_change_tasks, __nvidia_driver_drain != 'none' and 'hooks/drain_' ~ __nvidia_driver_drain ~ '.yml'] | select | list }}"
      loop_control:
        loop_var: __nvidia_driver_hook
      when: __nvidia_driver_hooks

    - name: Take the first step
      ansible.builtin.include_tasks: next_step.yml
  always:
    # A host that is left without a working driver stays drained.
    - name: Run the hooks after the change
      ansible.builtin.include_tasks: "{{ __nvidia_driver_hook }}"
      loop: "{{ [__nvidia_driver_drain != 'none' and 'hooks/resume_' ~ __nvidia_driver_drain ~ '.yml', gpu_after_change_tasks] | select | list }}"
      loop_control:
        loop_var: __nvidia_driver_hook
      when: __nvidia_driver_hooks and gpu_plan_result['plan']['driver_works'] | default(false)
