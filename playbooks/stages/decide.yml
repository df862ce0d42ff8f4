---
- name: Begin
  ansible.builtin.import_playbook: begin.yml

# No host may drop out before the report, since a play that loses all its hosts ends the playbook. So failures are
# rescued and unreachable hosts ignored. Nothing is taken on trust for that: a status comes from a fresh observation.
# Every task runs always. Tags choose parts through the plan, which keeps those that were not chosen.
- name: Observe and decide
  hosts: "{{ gpu_hosts | default('all', true) }}"
  gather_facts: false
  # Windows has to be known before any contact, since sudo must not be tried there.
  become: >-
    {{ not ansible_shell_type | default('sh') | regex_search('(powershell|cmd)$')
       and not ansible_connection | default('ssh') | regex_search('(winrm|psrp)$') }}
  ignore_unreachable: true
  tags: [always]
  tasks:
    - name: Plan each host
      block:
        - name: Plan
          ansible.builtin.import_role:
            name: gpulab.cuda.gpu_plan
            tasks_from: plan.yml
      rescue:
        - name: Note the failure
          ansible.builtin.import_role:
            name: gpulab.cuda.gpu_plan
            tasks_from: note_failure.yml
