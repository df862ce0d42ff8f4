---
- name: Carry out the plan
  block:
    - name: Keep the plan that is acted on
      ansible.builtin.set_fact:
        __gpu_first_plan: "{{ gpu_plan_result['plan'] }}"

    - name: Report the host as interrupted until the run ends
      gpulab.cuda.host_report:
        folder: "{{ gpu_report_dir | default(none) }}"
        first_plan: "{{ __gpu_first_plan }}"
        failure:
          task: Interrupted
          result:
            msg: the run ended while it changed this host. Run it again.

    - name: Set up the driver
      ansible.builtin.include_role:
        name: gpulab.cuda.nvidia_driver
      when: "'nvidia_driver' in __gpu_first_plan['work']"

    - name: Set up the toolkit
      ansible.builtin.include_role:
        name: gpulab.cuda.cuda_toolkit
      when: "'cuda_toolkit' in __gpu_first_plan['work']"

    - name: Set up cuDNN
      ansible.builtin.include_role:
        name: gpulab.cuda.cudnn
      when: "'cudnn' in __gpu_first_plan['work']"

    - name: Set up the shells
      ansible.builtin.include_role:
        name: gpulab.cuda.cuda_env
      when: "'cuda_env' in __gpu_first_plan['work']"

    - name: Set up torch
      ansible.builtin.include_role:
        name: gpulab.cuda.torch
      when: "'torch' in __gpu_first_plan['work']"
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: note_failure.yml

- name: See what the steps have done
  block:
    - name: Observe and decide again
      ansible.builtin.include_role:
        name: gpulab.cuda.gpu_plan
        tasks_from: again.yml
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: note_failure.yml
