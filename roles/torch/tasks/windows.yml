---
- name: Install Python and the C++ runtime
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
  loop: "{{ __torch_work['installers'] | default([]) }}"
  loop_control:
    loop_var: __windows_installer_file
    label: "{{ __windows_installer_file['name'] }}"

- name: Install torch, which takes some minutes
  gpulab.cuda.win_torch_environment:
    environment: "{{ __torch_work['environment'] }}"
    logins: "{{ query('gpulab.cuda.url_login', __torch_work['environment'] | to_json) | map(attribute='with_login') | join(' ') }}"
    proxy: "{{ query('gpulab.cuda.url_login', proxy=true) | map(attribute='with_login') | first | default(omit) }}"
  when: "'environment' in __torch_work"

- name: Reboot if an installer asks for it
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
    tasks_from: reboot.yml
  when: "'reboot' in __torch_work or __torch_work['installers'] | length > 0"
