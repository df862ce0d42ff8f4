---
- name: End the change
  gpulab.cuda.driver_setup:
    phase: finish
    driver: "{{ __nvidia_driver_step['driver'] }}"
