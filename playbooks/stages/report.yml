---
- name: Prove and report
  hosts: "{{ gpu_hosts | default('all', true) }}"
  gather_facts: false
  become: "{{ not __gpu_observed['windows'] | default(false) }}"
  ignore_unreachable: true
  tags: [always]
  tasks:
    - name: Prove each host
      tags: [gpu_verify]
      block:
        - name: Prove
          ansible.builtin.import_role:
            name: gpulab.cuda.gpu_verify
            tasks_from: prove.yml
      rescue:
        - name: Note the failure
          ansible.builtin.import_role:
            name: gpulab.cuda.gpu_plan
            tasks_from: note_failure.yml

    - name: Report
      ansible.builtin.import_role:
        name: gpulab.cuda.gpu_report
        tasks_from: report.yml
