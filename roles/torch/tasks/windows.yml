---
- name: Install Python and the C++ runtime
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
  loop: "{{ __torch_work['installers'] | default([]) }}"
  loop_control:
    loop_var: __gpu_file
    label: "{{ __gpu_file['name'] }}"

- name: Install torch, which takes some minutes
  gpulab.cuda.win_torch_environment:
    environment: "{{ __torch_work['environment'] }}"
  when: "'environment' in __torch_work"

- name: Reboot if an installer asks for it
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
    tasks_from: reboot.yml
  when: "'reboot' in __torch_work or __torch_work['installers'] | length > 0"
