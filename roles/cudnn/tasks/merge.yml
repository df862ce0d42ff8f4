---
- name: Install Python's venv
  gpulab.cuda.package_transaction:
    transaction: "{{ __cudnn_work['transaction'] }}"
  when: __cudnn_work['transaction'] is mapping

- name: Download the cuDNN wheel
  gpulab.cuda.wheel_download:
    name: "{{ __cudnn_work['wheel']['name'] }}"
    version: "{{ __cudnn_work['wheel']['version'] }}"
    python: "{{ __cudnn_work['wheel']['python'] }}"
    index: "{{ __cudnn_work['wheel']['index'] | default(omit, true) }}"
  register: __cudnn_wheel
  when: __cudnn_work['wheel'] is mapping

- name: Get the archive
  ansible.builtin.include_tasks: download.yml
  when: __cudnn_work['archive'] is mapping

- name: Merge what was downloaded
  vars:
    __cudnn_file: "{{ __cudnn_wheel['path'] if __cudnn_work['wheel'] else __cudnn_work['archive']['path'] }}"
  block:
    - name: Merge cuDNN into the toolkit
      gpulab.cuda.cudnn_merge:
        src: "{{ __cudnn_file }}"
        dest: "{{ __cudnn_work['dest'] }}"
        version: "{{ __cudnn_work['version'] }}"
        checksum: "{{ __cudnn_work['archive']['checksum'] | default(omit, true) }}"
      register: __cudnn_merged
  rescue:
    - name: Drop the download, which the next run would take for good
      ansible.builtin.file:
        path: "{{ __cudnn_file }}"
        state: absent

    - name: Refuse the archive
      ansible.builtin.fail:
        msg: "{{ __cudnn_merged['msg'] }}"
