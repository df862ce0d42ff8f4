---
- name: Change the driver of this batch's hosts
  ansible.builtin.include_tasks: roll_out.yml
  when: inventory_hostname in __plan_batch
