---
# win_path cannot put an entry before others, and win_environment would store PATH so that %SystemRoot% stays text.
- name: Put the toolkits in order on PATH
  ansible.windows.win_regedit:
    path: "{{ __gpu_variables['path']['key'] }}"
    name: Path
    data: "{{ __gpu_variables['path']['text'] }}"
    type: expandstring
  when: __gpu_variables['path'] is mapping

- name: Set CUDA_PATH and the variable of each toolkit
  ansible.windows.win_environment:
    level: machine
    variables: "{{ __gpu_variables['variables'] }}"
  when: __gpu_variables['variables'] | length > 0
