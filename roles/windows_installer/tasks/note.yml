---
- name: Keep a note in the registry
  ansible.windows.win_regedit:
    path: "{{ __windows_installer_note['key'] }}"
    name: "{{ __windows_installer_note['name'] }}"
    data: "{{ __windows_installer_note['text'] }}"
    type: string
