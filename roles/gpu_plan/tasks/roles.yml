---
- name: Keep the plan that is acted on
  ansible.builtin.set_fact:
    __gpu_host: "{{ __gpu_host | combine({'first_plan': __gpu_host['first_plan'] or gpu_plan_result['plan']}) }}"

- name: Report the host as interrupted until the run ends
  gpulab.cuda.host_report:
    folder: "{{ gpu_report_dir | default(none) }}"
    interrupted: true
  when: __gpu_run['orchestrated'] | default(false)

# Every host loops over the same roles, which keeps hosts in step. Each role may leave a new plan for the next.
- name: Take each role's steps
  ansible.builtin.include_tasks: role.yml
  loop: "{{ __gpu_run['only'] | default(__gpu_observed['roles']) }}"
  loop_control:
    loop_var: __plan_role
