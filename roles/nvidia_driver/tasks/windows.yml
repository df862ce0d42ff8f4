---
- name: Install the driver
  when: "'installer' in __nvidia_driver_work"
  block:
    - name: Download and check the driver, and the one to go back to
      ansible.builtin.include_role:
        name: gpulab.cuda.windows_installer
        tasks_from: download.yml
      loop: "{{ [__nvidia_driver_work['installer'], __nvidia_driver_work['way_back']] | select | list }}"
      loop_control:
        loop_var: __gpu_file
        label: "{{ __gpu_file['name'] }}"

    - name: Run the installer, which takes some minutes
      ansible.builtin.include_role:
        name: gpulab.cuda.windows_installer
        tasks_from: run.yml
      vars:
        __gpu_file: "{{ __nvidia_driver_work['installer'] }}"

- name: Reboot if the driver needs it
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
    tasks_from: reboot.yml
