---
- name: Converge
  hosts: "{{ 'all' if ansible_check_mode else 'all:!untouched' }}"
  gather_facts: false
  become: true
  tasks:
    - name: Prove the host that has a stack
      ansible.builtin.include_role:
        name: gpulab.cuda.gpu_verify
      when: "'untouched' not in group_names"

    - name: Expect the fresh host to fail
      when: "'untouched' in group_names"
      block:
        - name: Try to prove it
          ansible.builtin.include_role:
            name: gpulab.cuda.gpu_verify
      rescue:
        - name: Go on to the results
          ansible.builtin.meta: noop
      always:
        - name: See that nothing passed
          ansible.builtin.assert:
            that: gpu_verify_result['checks'] | map(attribute='status') | unique | sort == ['failed', 'not_run']
