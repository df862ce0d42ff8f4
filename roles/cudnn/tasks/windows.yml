---
- name: Download the archives
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
    tasks_from: download.yml
  loop: "{{ [__cudnn_work['archive'], __cudnn_work['zlib']] | select | list }}"
  loop_control:
    loop_var: __windows_installer_file
    label: "{{ __windows_installer_file['name'] }}"

- name: Merge what was downloaded
  block:
    - name: Merge cuDNN into the toolkit
      gpulab.cuda.cudnn_merge:
        src: "{{ __cudnn_work['archive']['path'] }}"
        dest: "{{ __cudnn_work['dest'] }}"
        version: "{{ __cudnn_work['version'] }}"
        checksum: "{{ __cudnn_work['archive']['checksum'] if __cudnn_work['archive']['on_controller'] else '' }}"
        zlib: "{{ __cudnn_work['zlib']['path'] if __cudnn_work['zlib'] else omit }}"
      register: __cudnn_merged
  rescue:
    - name: Drop the download, which the next run would take for good
      ansible.windows.win_file:
        path: "{{ __cudnn_work['archive']['path'] }}"
        state: absent

    - name: Refuse the archive
      ansible.builtin.fail:
        msg: "{{ __cudnn_merged['msg'] }}"
