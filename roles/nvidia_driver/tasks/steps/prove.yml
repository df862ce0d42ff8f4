---
- name: Prove the new driver
  gpulab.cuda.cuda_verify:
    level: "{{ gpu_verify_level | default('device') }}"
    user: "{{ gpu_verify_user | default(omit) }}"
    # A job that has already filled a card is no reason to undo the driver that it runs on.
    strict: false
    facts: "{{ ansible_facts['gpu'] }}"
    plan: "{{ __nvidia_driver_step['plan'] }}"
    catalog: "{{ __gpu_observed['request']['catalog'] }}"
  register: __nvidia_driver_answer
