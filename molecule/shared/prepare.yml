---
- name: Prepare
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Note the files of the hosts that must stay untouched
      ansible.builtin.shell: lab-files > /run/lab-files
      changed_when: false
      when: "'untouched' in group_names"

    - name: Set up what the role builds on
      ansible.builtin.include_role:
        name: gpulab.cuda.{{ __needed }}
      loop: "{{ lookup('env', 'GPULAB_NEEDS').split() }}"
      loop_control:
        loop_var: __needed
      # In a lane, the scenarios before this one have done that.
      when: "'untouched' not in group_names and __needed not in lookup('env', 'GPULAB_DONE').split()"
