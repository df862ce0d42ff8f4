---
- name: Install
  block:
    - name: Wait for {{ __gpu_file['name'] }}
      ansible.windows.win_package:
        path: "{{ __gpu_file['path'] }}"
        arguments: "{{ __gpu_file['arguments'] }}"
        expected_return_code: "{{ [0] + __gpu_file['reboot_codes'] }}"
      register: __windows_installer_run
  rescue:
    - name: Run an installer
      ansible.builtin.fail:
        msg: >-
          {{ __gpu_file['name'] }} ended with status {{ __windows_installer_code }}.
          {{ __gpu_file['failures'][__windows_installer_code] | default(__gpu_file['otherwise'])
             if __windows_installer_run['rc'] | default(0) else __windows_installer_run['msg'] }}
      vars:
        __windows_installer_code: "{{ __windows_installer_run['rc'] | default('unknown') | string }}"

- name: Remember that the installer asks for a reboot
  ansible.builtin.include_tasks: note.yml
  vars:
    __gpu_note: "{{ __gpu_file['reboot_note'] }}"
  when: __windows_installer_run['rc'] | default(0) in __gpu_file['reboot_codes']
