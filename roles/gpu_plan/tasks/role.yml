---
- name: Take the steps of {{ __plan_role }}
  ansible.builtin.include_role:
    name: gpulab.cuda.{{ __plan_role }}
    tasks_from: apply.yml
  when: __plan_role in gpu_plan_result['plan']['work'] | default({})
