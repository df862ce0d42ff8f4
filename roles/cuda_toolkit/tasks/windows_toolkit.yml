---
- name: Install one toolkit
  vars:
    __windows_installer_file: "{{ __cuda_toolkit_one['installer'] }}"
    __windows_installer_uninstallers: "{{ __cuda_toolkit_one['uninstall'] }}"
  block:
    - name: Download and check the installer
      ansible.builtin.include_role:
        name: gpulab.cuda.windows_installer
        tasks_from: download.yml

    - name: Remove the other release of this series
      ansible.builtin.include_role:
        name: gpulab.cuda.windows_installer
        tasks_from: uninstall.yml
      when: __windows_installer_uninstallers | length > 0

    - name: Note that the toolkit is unfinished
      ansible.builtin.include_role:
        name: gpulab.cuda.windows_installer
        tasks_from: note.yml
      vars:
        __windows_installer_note: "{{ __cuda_toolkit_one['begun'] }}"

    - name: Run the installer
      ansible.builtin.include_role:
        name: gpulab.cuda.windows_installer
        tasks_from: run.yml

    - name: Note the toolkit's components
      ansible.builtin.include_role:
        name: gpulab.cuda.windows_installer
        tasks_from: note.yml
      vars:
        __windows_installer_note: "{{ __cuda_toolkit_one['ended'] }}"

    - name: Remove the installer
      ansible.windows.win_file:
        path: "{{ __windows_installer_file['path'] }}"
        state: absent
