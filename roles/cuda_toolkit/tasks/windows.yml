---
- name: Install the Build Tools, which takes some minutes
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
  loop: "{{ __cuda_toolkit_work['build_tools'] | default([]) }}"
  loop_control:
    loop_var: __windows_installer_file
    label: "{{ __windows_installer_file['name'] }}"

- name: Install each toolkit, which takes some minutes
  ansible.builtin.include_tasks: windows_toolkit.yml
  loop: "{{ __cuda_toolkit_work['toolkits'] | default([]) }}"
  loop_control:
    loop_var: __cuda_toolkit_one
    label: "{{ __cuda_toolkit_one['installer']['name'] }}"

- name: Reboot if an installer asks for it
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
    tasks_from: reboot.yml
