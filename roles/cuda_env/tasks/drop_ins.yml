---
- name: Complete the toolkit's root
  ansible.builtin.file:
    path: "{{ item['key'] }}"
    src: "{{ item['value'] }}"
    state: link
  loop: "{{ __cuda_env_work['links'] | dict2items }}"
  loop_control:
    label: "{{ item['key'] }}"

- name: Create the folders of the module files and scripts
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ __cuda_env_work['folders'] }}"

- name: Write the drop-ins
  ansible.builtin.copy:
    dest: "{{ item['path'] }}"
    content: "{{ item['content'] }}"
    mode: "{{ item['mode'] }}"
  loop: "{{ __cuda_env_work['files'] }}"
  loop_control:
    label: "{{ item['path'] }}"

- name: Load the drop-in in interactive shells that are no login shells
  ansible.builtin.lineinfile:
    path: "{{ item }}"
    line: "{{ __cuda_env_work['hook'] }}"
  loop: "{{ __cuda_env_work['startup_files'] }}"
  vars:
    # In root's own, which may not exist yet, the module would warn.
    ansible_remote_tmp: /var/tmp
