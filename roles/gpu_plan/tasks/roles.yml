---
- name: Keep the plan that is acted on
  ansible.builtin.set_fact:
    __gpu_first_plan: "{{ __gpu_first_plan or gpu_plan_result['plan'] }}"

- name: Report the host as interrupted until the run ends
  gpulab.cuda.host_report:
    folder: "{{ gpu_report_dir | default(none) }}"
    interrupted: true
  when: __gpu_orchestrated | default(false)

- name: Set up the driver
  ansible.builtin.include_role:
    name: gpulab.cuda.nvidia_driver
    tasks_from: apply.yml
  when: "'nvidia_driver' in gpu_plan_result['plan']['work'] | default({})"

- name: Take the other steps
  when: not __gpu_only_the_driver | default(false)
  block:
    - name: Set up the toolkit
      ansible.builtin.include_role:
        name: gpulab.cuda.cuda_toolkit
        tasks_from: apply.yml
      when: "'cuda_toolkit' in gpu_plan_result['plan']['work'] | default({})"

    - name: Set up cuDNN
      ansible.builtin.include_role:
        name: gpulab.cuda.cudnn
        tasks_from: apply.yml
      when: "'cudnn' in gpu_plan_result['plan']['work'] | default({})"

    - name: Set up the shells
      ansible.builtin.include_role:
        name: gpulab.cuda.cuda_env
        tasks_from: apply.yml
      when: "'cuda_env' in gpu_plan_result['plan']['work'] | default({})"

    - name: Set up torch
      ansible.builtin.include_role:
        name: gpulab.cuda.torch
        tasks_from: apply.yml
      when: "'torch' in gpu_plan_result['plan']['work'] | default({})"

    - name: Set up the containers
      ansible.builtin.include_role:
        name: gpulab.cuda.container_toolkit
        tasks_from: apply.yml
      when: "'container_toolkit' in gpu_plan_result['plan']['work'] | default({})"

    - name: Purge
      ansible.builtin.include_role:
        name: gpulab.cuda.cuda_purge
        tasks_from: apply.yml
      when: "'cuda_purge' in gpu_plan_result['plan']['work'] | default({})"
