---
- name: Install Python's venv
  gpulab.cuda.apt_transaction:
    packages: "{{ __cudnn_work['packages'] }}"
  when: __cudnn_work['packages'] | length > 0

- name: Download the cuDNN wheel
  gpulab.cuda.wheel_download:
    name: "{{ __cudnn_work['wheel']['name'] }}"
    version: "{{ __cudnn_work['wheel']['version'] }}"
    python: "{{ __cudnn_work['wheel']['python'] }}"
    index: "{{ __cudnn_work['wheel']['index'] | default(omit, true) }}"
  register: __cudnn_wheel
  when: __cudnn_work['wheel'] is mapping

- name: Get NVIDIA's archive
  when: __cudnn_work['archive'] is mapping
  block:
    - name: Create the download folder
      ansible.builtin.file:
        path: "{{ __cudnn_work['archive']['path'] | dirname }}"
        state: directory
        mode: "0755"

    - name: Download the cuDNN archive
      ansible.builtin.get_url:
        url: "{{ __cudnn_work['archive']['url'] }}"
        dest: "{{ __cudnn_work['archive']['path'] }}"
        checksum: "{{ __cudnn_work['archive']['checksum'] }}"
        mode: "0644"
        timeout: 60
      register: __cudnn_archive
      until: __cudnn_archive is succeeded
      retries: 2
      vars:
        # In root's own, which may not exist yet, the module would warn.
        ansible_remote_tmp: /var/tmp

- name: Merge cuDNN into the toolkit
  gpulab.cuda.cudnn_merge:
    src: "{{ __cudnn_wheel['path'] if __cudnn_work['wheel'] else __cudnn_work['archive']['path'] }}"
    dest: "{{ __cudnn_work['dest'] }}"
