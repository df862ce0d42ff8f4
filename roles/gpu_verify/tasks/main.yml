---
- name: Observe and decide
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
  vars:
    __gpu_explain: never
  when: not __gpu_orchestrated | default(false)

- name: Prove the stack
  gpulab.cuda.cuda_verify:
    level: "{{ gpu_verify_level }}"
    user: "{{ gpu_verify_user }}"
    run: "{{ __gpu_prove | default('always') }}"
    facts: "{{ __gpu_request['host'] or ansible_facts['gpu'] }}"
    plan: "{{ gpu_plan_result['plan'] }}"
    assume_cards: "{{ __gpu_request['assume_cards'] }}"
    catalog: "{{ __gpu_request['catalog'] }}"
  register: gpu_verify_result
  when:
    - gpu_plan_result['plan']['feasible'] | default(false)
    - not gpu_plan_result['plan']['no_gpu'] | default(false)
    - not gpu_plan_result['plan']['purge'] | default(false)
    - not gpu_plan_result['plan']['rival'] | default(false)
    - not gpu_plan_result['plan']['rolled_back'] | default(false)
  # Where a report follows, a failed check is a status.
  failed_when: gpu_verify_result is failed and not (gpu_verify_result['checks'] is defined and __gpu_will_report)
