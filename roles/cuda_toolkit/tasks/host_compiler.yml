---
- name: Create the folder that nvcc searches first
  ansible.builtin.file:
    path: "{{ __cuda_toolkit_compiler['folder'] }}"
    state: directory
    mode: "0755"

- name: Link the compiler into it
  ansible.builtin.file:
    path: "{{ item['path'] }}"
    src: "{{ item['src'] }}"
    state: link
    follow: false
  loop: "{{ __cuda_toolkit_compiler['links'] }}"
  loop_control:
    label: "{{ item['path'] }}"

- name: Name the folder in nvcc's profile
  ansible.builtin.lineinfile:
    path: "{{ __cuda_toolkit_compiler['profile'] }}"
    line: "{{ __cuda_toolkit_compiler['line'] }}"
  vars:
    # In root's own, which may not exist yet, the module would warn.
    ansible_remote_tmp: /var/tmp
