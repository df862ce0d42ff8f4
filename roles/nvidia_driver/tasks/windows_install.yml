---
- name: Keep the change, since the host will be planned again
  ansible.builtin.set_fact:
    __nvidia_driver_change: "{{ __nvidia_driver_work }}"

- name: Download and check the driver, and the one to go back to
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
    tasks_from: download.yml
  loop: "{{ [__nvidia_driver_change['installer'], __nvidia_driver_change['way_back']] | select | list }}"
  loop_control:
    loop_var: __windows_installer_file
    label: "{{ __windows_installer_file['name'] }}"

- name: Run the site's tasks before the change
  ansible.builtin.include_tasks: "{{ gpu_before_change_tasks }}"
  when: __nvidia_driver_change['rollout'] and gpu_before_change_tasks | default('', true) | length > 0

- name: Change the driver
  block:
    - name: Run the installer, which takes some minutes
      ansible.builtin.include_role:
        name: gpulab.cuda.windows_installer
        tasks_from: run.yml
      vars:
        __windows_installer_file: "{{ __nvidia_driver_change['installer'] }}"

    - name: Reboot if the installer asks for it
      ansible.builtin.include_role:
        name: gpulab.cuda.windows_installer
        tasks_from: reboot.yml

    - name: Prove the new driver while there is a way back
      gpulab.cuda.cuda_verify:
        level: "{{ gpu_verify_level | default('') }}"
        facts: "{{ ansible_facts['gpu'] }}"
        plan: "{{ __nvidia_driver_change['proof'] }}"
        catalog: "{{ __gpu_observed['request']['catalog'] }}"
      when:
        - __nvidia_driver_change['rollout']
        - "'reboot' not in gpu_plan_result['plan']['steps'] | map(attribute='action')"
  rescue:
    - name: Keep the cause
      ansible.builtin.set_fact:
        __nvidia_driver_cause: "{{ ansible_failed_result['msg'] }}"

    - name: Install the driver
      ansible.builtin.fail:
        msg: "{{ __nvidia_driver_cause }}"
      when: not __nvidia_driver_change['rollout']

    - name: Put the old driver back
      ansible.builtin.include_role:
        name: gpulab.cuda.windows_installer
        tasks_from: run.yml
      vars:
        __windows_installer_file: "{{ __nvidia_driver_change['way_back'] }}"

    - name: Note that the change was undone
      ansible.builtin.include_role:
        name: gpulab.cuda.windows_installer
        tasks_from: note.yml
      vars:
        __windows_installer_note: >-
          {{ __nvidia_driver_change['undone']
             | combine({'text': __nvidia_driver_change['undone']['text'] ~ __nvidia_driver_cause}) }}

    - name: See whether the old driver works
      ansible.builtin.include_role:
        name: gpulab.cuda.gpu_plan
        tasks_from: again.yml

- name: Run the site's tasks after the change
  ansible.builtin.include_tasks: "{{ gpu_after_change_tasks }}"
  when:
    - __nvidia_driver_change['rollout'] and gpu_after_change_tasks | default('', true) | length > 0
    - gpu_plan_result['plan']['driver_works'] | default(false)
