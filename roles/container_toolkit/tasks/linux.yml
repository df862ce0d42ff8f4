---
- name: Install the container toolkit
  gpulab.cuda.package_transaction:
    transaction: "{{ __container_toolkit_work['transaction'] }}"
  when: __container_toolkit_work['transaction'] is mapping

- name: See what the packages and the driver have left to do
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
    tasks_from: again.yml

- name: Set the container engines up
  gpulab.cuda.container_engines:
    setup: "{{ __container_toolkit_work['setup'] }}"
  when: __container_toolkit_work['setup'] | default({}) | length > 0
