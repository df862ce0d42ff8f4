---
- name: Reload the kernel modules
  gpulab.cuda.driver_setup:
    phase: reload
    driver: "{{ __nvidia_driver_step['driver'] }}"
