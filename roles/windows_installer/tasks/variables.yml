---
# win_path cannot put an entry before others, and win_environment would store PATH so that %SystemRoot% stays text.
- name: Put the toolkits in order on PATH
  ansible.windows.win_regedit:
    path: "{{ __windows_installer_variables['path']['key'] }}"
    name: Path
    data: "{{ __windows_installer_variables['path']['text'] }}"
    type: expandstring
  when: __windows_installer_variables['path'] is mapping

- name: Set CUDA_PATH and the variable of each toolkit
  ansible.windows.win_environment:
    level: machine
    variables: "{{ __windows_installer_variables['variables'] }}"
  when: __windows_installer_variables['variables'] | length > 0
