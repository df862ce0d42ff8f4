---
- name: Install the driver
  ansible.builtin.include_tasks: windows_install.yml
  when: "'installer' in __nvidia_driver_work"

- name: Reboot if the driver still needs it
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
    tasks_from: reboot.yml
  when: "'reboot' in __nvidia_driver_work"
