---
- name: Note what is still to come
  gpulab.cuda.driver_setup:
    phase: note
    driver:
      entries: "{{ __nvidia_driver_step['entries'] }}"
  register: __nvidia_driver_answer
