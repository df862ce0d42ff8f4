---
- name: Queue the host for the rollout
  ansible.builtin.group_by:
    key: gpulab_driver_changes
  changed_when: false
  when: gpu_plan_result['plan']['work']['nvidia_driver']['rollout'] | default(false)

- name: Change the host now
  ansible.builtin.include_tasks: act.yml
  when: not gpu_plan_result['plan']['work']['nvidia_driver']['rollout'] | default(false)
