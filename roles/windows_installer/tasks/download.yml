---
- name: Create the download folder
  ansible.windows.win_file:
    path: "{{ __windows_installer_file['folder'] }}"
    state: directory

- name: Copy the file from the controller
  ansible.windows.win_copy:
    src: "{{ __windows_installer_file['url'] }}"
    dest: "{{ __windows_installer_file['path'] }}"
  when: __windows_installer_file['on_controller']

- name: Get the file
  when: not __windows_installer_file['on_controller']
  block:
    - name: Download {{ __windows_installer_file['name'] }}
      vars:
        __windows_installer_site: "{{ query('gpulab.cuda.url_login', __windows_installer_file['url']) | first | default({}) }}"
        __windows_installer_proxy: "{{ query('gpulab.cuda.url_login', proxy=true) | first | default({}) }}"
      ansible.windows.win_get_url:
        url: "{{ __windows_installer_file['url'] }}"
        url_username: "{{ __windows_installer_site['user'] | default(omit) }}"
        url_password: "{{ __windows_installer_site['password'] | default(omit) }}"
        force_basic_auth: "{{ __windows_installer_site | length > 0 }}"
        dest: "{{ __windows_installer_file['path'] }}"
        checksum: "{{ __windows_installer_file['checksum'] | default(omit, true) }}"
        checksum_algorithm: "{{ __windows_installer_file['algorithm'] }}"
        proxy_url: "{{ __windows_installer_file['proxy'] | default(omit, true) }}"
        proxy_username: "{{ __windows_installer_proxy['user'] | default(omit) }}"
        proxy_password: "{{ __windows_installer_proxy['password'] | default(omit) }}"
        force: false
        url_timeout: 60
      register: __windows_installer_download
      until: __windows_installer_download is succeeded or __windows_installer_download['status_code'] | default(0) == 404
      retries: 2
  rescue:
    - name: Download a file
      ansible.builtin.fail:
        msg: >-
          {{ __windows_installer_download['msg'] }}
          To take it from elsewhere, give {{ __windows_installer_file['name'] }} a URL in gpu_windows_downloads.
          {{ 'If the vendor has replaced it, give its checksum in gpu_checksums.' if __windows_installer_file['checksum'] else '' }}

- name: Check the signature
  gpulab.cuda.win_signed_file:
    path: "{{ __windows_installer_file['path'] }}"
    signers: "{{ __windows_installer_file['signers'] }}"
  when: __windows_installer_file['signers'] | length > 0
