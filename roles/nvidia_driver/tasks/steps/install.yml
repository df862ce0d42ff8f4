---
- name: Install the driver and build its module, which takes some minutes
  gpulab.cuda.driver_setup:
    phase: install
    driver: "{{ __nvidia_driver_step['driver'] }}"
