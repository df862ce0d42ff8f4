---
- name: Put the old driver back
  gpulab.cuda.driver_setup:
    phase: roll_back
    driver: "{{ __nvidia_driver_step['driver'] }}"
    cause: "{{ __nvidia_driver_step['cause'] }}"
