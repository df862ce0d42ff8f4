---
- name: Create the state folder
  ansible.builtin.file:
    path: "{{ __nvidia_driver_step['path'] | dirname }}"
    state: directory
    mode: "0755"

- name: Remember that the driver has yet to be loaded
  ansible.builtin.copy:
    dest: "{{ __nvidia_driver_step['path'] }}"
    content: "{{ __nvidia_driver_step['content'] | to_nice_json }}\n"
    mode: "0644"
