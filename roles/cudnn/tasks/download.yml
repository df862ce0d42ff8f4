---
- name: Download cuDNN
  gpulab.cuda.archive_download:
    url: "{{ __cudnn_work['archive']['url'] }}"
    path: "{{ __cudnn_work['archive']['path'] }}"
    checksum: "{{ __cudnn_work['archive']['checksum'] }}"
  when: "'url' in __cudnn_work['archive']"

- name: Take cuDNN from the controller
  when: "'file' in __cudnn_work['archive']"
  block:
    - name: Create the download folder
      ansible.builtin.file:
        path: "{{ __cudnn_work['archive']['path'] | dirname }}"
        state: directory
        mode: "0755"

    - name: Copy cuDNN from the controller
      ansible.builtin.copy:
        src: "{{ __cudnn_work['archive']['file'] }}"
        dest: "{{ __cudnn_work['archive']['path'] }}"
        mode: "0644"
