---
- name: Gather for the hosts that have a plan
  when: gpu_plan_result['plan']['provable'] | default(false)
  block:
    - name: Find the cache
      ansible.builtin.import_role:
        name: gpulab.cuda.gpu_plan
        tasks_from: ask_cache.yml

    - name: Gather the bundle, which takes some minutes
      gpulab.cuda.bundle_gather:
      delegate_to: "{{ gpu_bundle_gatherer | default(inventory_hostname, true) }}"
