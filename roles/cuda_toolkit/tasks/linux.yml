---
- name: Install the toolkits
  when: (__cuda_toolkit_work['transactions'] + __cuda_toolkit_work['runfiles']) | length > 0
  block:
    - name: Install the packages, which takes some minutes
      gpulab.cuda.package_transaction:
        transaction: "{{ item }}"
      loop: "{{ __cuda_toolkit_work['transactions'] }}"
      loop_control:
        label: "{{ item['packages'] | join(' ') }}"

    - name: Run the runfiles, which takes some minutes
      gpulab.cuda.toolkit_runfile:
        runfile: "{{ item }}"
      loop: "{{ __cuda_toolkit_work['runfiles'] }}"
      loop_control:
        label: "{{ item['root'] }}"

- name: See where the packages have left the default
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
    tasks_from: again.yml
  when: (__cuda_toolkit_work['transactions'] + __cuda_toolkit_work['runfiles']) | length > 0

- name: Give each nvcc a gcc that it accepts
  ansible.builtin.include_tasks: host_compiler.yml
  loop: "{{ __cuda_toolkit_work['compilers'] | default([]) }}"
  loop_control:
    loop_var: __cuda_toolkit_compiler
    label: "{{ __cuda_toolkit_compiler['folder'] }}"

- name: Make the first toolkit the default
  ansible.builtin.command:
    argv: "{{ item }}"
  loop: "{{ __cuda_toolkit_work['commands'] | default([]) }}"
  changed_when: true
