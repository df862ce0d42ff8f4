---
- name: Keep a note in the registry
  ansible.windows.win_regedit:
    path: "{{ __gpu_note['key'] }}"
    name: "{{ __gpu_note['name'] }}"
    data: "{{ __gpu_note['text'] }}"
    type: string
