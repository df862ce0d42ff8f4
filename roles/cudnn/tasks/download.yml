---
- name: Create the download folder
  ansible.builtin.file:
    path: "{{ __cudnn_work['archive']['path'] | dirname }}"
    state: directory
    mode: "0755"

- name: Download cuDNN
  ansible.builtin.get_url:
    url: "{{ __cudnn_work['archive']['url'] }}"
    dest: "{{ __cudnn_work['archive']['path'] }}"
    checksum: "{{ __cudnn_work['archive']['checksum'] }}"
    mode: "0644"
    timeout: 60
  register: __cudnn_archive
  until: __cudnn_archive is succeeded
  retries: 2
  when: "'url' in __cudnn_work['archive']"
  vars:
    # In root's own, which may not exist yet, the module would warn.
    ansible_remote_tmp: /var/tmp

- name: Copy cuDNN from the controller
  ansible.builtin.copy:
    src: "{{ __cudnn_work['archive']['file'] }}"
    dest: "{{ __cudnn_work['archive']['path'] }}"
    mode: "0644"
  when: "'file' in __cudnn_work['archive']"
