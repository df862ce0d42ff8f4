---
- name: Take cuDNN out of the toolkits
  gpulab.cuda.cudnn_merge:
    dest: "{{ item }}"
    state: absent
  loop: "{{ __cuda_purge_work['cudnn'] }}"

- name: Remove the toolkits' variables
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
    tasks_from: variables.yml
  vars:
    __windows_installer_variables: "{{ __cuda_purge_work['variables'] }}"
  when: __cuda_purge_work['variables'] is mapping

- name: Uninstall, which takes some minutes
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
    tasks_from: uninstall.yml
  vars:
    __windows_installer_uninstallers: "{{ __cuda_purge_work['uninstallers'] }}"

- name: Remove what the roles installed in the torch environment
  gpulab.cuda.win_torch_removal:
    path: "{{ item }}"
  loop: "{{ __cuda_purge_work['environments'] }}"

- name: Remove the folders that the roles made
  ansible.windows.win_file:
    path: "{{ item }}"
    state: absent
  loop: "{{ __cuda_purge_work['trees'] }}"

- name: Forget the toolkits
  ansible.windows.win_regedit:
    path: "{{ __cuda_purge_work['state_key'] }}"
    name: "{{ item }}"
    state: absent
  loop: "{{ __cuda_purge_work['notes'] }}"
