---
- name: Begin
  ansible.builtin.import_tasks: forget.yml

- name: Plan
  ansible.builtin.import_tasks: plan.yml

- name: Prepare the downloads of a role that runs alone
  ansible.builtin.include_tasks: route.yml
  when: (__gpu_alone is defined or __gpu_purging is defined) and gpu_plan_result['plan']['work'] | default({}) | length > 0
