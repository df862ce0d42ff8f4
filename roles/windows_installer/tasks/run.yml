---
- name: Install
  block:
    - name: Wait for {{ __windows_installer_file['name'] }}
      ansible.windows.win_package:
        path: "{{ __windows_installer_file['path'] }}"
        arguments: "{{ __windows_installer_file['arguments'] }}"
        expected_return_code: "{{ [0] + __windows_installer_file['reboot_codes'] }}"
      register: __windows_installer_run
  rescue:
    - name: Run an installer
      ansible.builtin.fail:
        msg: >-
          {{ __windows_installer_file['name'] }} ended with status {{ __windows_installer_code }}.
          {{ __windows_installer_file['failures'][__windows_installer_code] | default(__windows_installer_file['otherwise'])
             if __windows_installer_run['rc'] | default(0) else __windows_installer_run['msg'] }}
      vars:
        __windows_installer_code: "{{ __windows_installer_run['rc'] | default('unknown') | string }}"

- name: Remember that the installer asks for a reboot
  ansible.builtin.include_tasks: note.yml
  vars:
    __windows_installer_note: "{{ __windows_installer_file['reboot_note'] }}"
  when: __windows_installer_run['rc'] | default(0) in __windows_installer_file['reboot_codes']
