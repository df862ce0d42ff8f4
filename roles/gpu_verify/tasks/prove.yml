---
- name: Prove the stack
  gpulab.cuda.cuda_verify:
    level: "{{ gpu_verify_level }}"
    user: "{{ gpu_verify_user }}"
    run: "{{ __gpu_prove | default('always') }}"
    facts: "{{ __gpu_observed['request']['host'] or ansible_facts['gpu'] }}"
    plan: "{{ gpu_plan_result['plan'] }}"
    assume_cards: "{{ __gpu_observed['request']['assume_cards'] }}"
    catalog: "{{ __gpu_observed['request']['catalog'] }}"
  register: gpu_verify_result
  when: gpu_plan_result['plan']['provable'] | default(false)
  # Where a report follows, a failed check is a status.
  failed_when: >-
    gpu_verify_result is failed
    and not (gpu_verify_result['checks'] is defined and (__gpu_orchestrated is defined or __gpu_reporting is defined))
