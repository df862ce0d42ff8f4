---
- name: Install Python for all users
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
  vars:
    __gpu_file: "{{ __torch_work['python_installer'] }}"
  when: __torch_work['python_installer'] | default(none) is mapping

- name: Install torch, which takes some minutes
  gpulab.cuda.win_torch_environment:
    environment: "{{ __torch_work['environment'] }}"
  when: "'environment' in __torch_work"

- name: Reboot if an installer asks for it
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
    tasks_from: reboot.yml
  when: "'reboot' in __torch_work or __torch_work['python_installer'] is mapping"
