---
- name: Reboot into the driver
  ansible.builtin.reboot:
    msg: gpulab.cuda is loading the NVIDIA driver
    # By their paths, since root's PATH may have a folder that others can write.
    boot_time_command: /bin/cat /proc/sys/kernel/random/boot_id
    test_command: /bin/true
    reboot_timeout: "{{ nvidia_driver_reboot_timeout }}"

# SSH answers before the driver's services have started. The status is not 0 while any unit has failed.
- name: Wait for the boot to end
  ansible.builtin.command:
    argv: [timeout, "300", systemctl, is-system-running, --wait]
  changed_when: false
  failed_when: false
