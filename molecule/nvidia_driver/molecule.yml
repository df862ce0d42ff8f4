---
ansible:
  executor:
    args:
      # The tests go on from a host that waits for its reboot.
      ansible_playbook: [--extra-vars, gpu_reboot=never]
