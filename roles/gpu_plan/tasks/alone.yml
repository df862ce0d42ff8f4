---
# A role that runs alone takes the way of site.yml: the claim, and for a working driver the batches and the failure limit.
- name: Plan
  ansible.builtin.import_tasks: main.yml

- name: Change the host, unless its working driver changes
  ansible.builtin.include_tasks: act_or_queue.yml
  when: "'has_work' in gpu_plan_result"

- name: Change working drivers, a batch at a time
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ ansible_play_batch | select('in', groups['gpulab_driver_changes'] | default([])) | list | gpulab.cuda.in_batches(gpu_serial | default('')) }}"
  loop_control:
    loop_var: __plan_batch
  when: inventory_hostname in groups['gpulab_driver_changes'] | default([])

- name: Fail for a change that did not end well
  gpulab.cuda.judge_role:
