---
- name: See whether the host must and may reboot now
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
    tasks_from: again.yml

- name: Reboot
  vars:
    __windows_installer_reboots: >-
      {{ gpu_plan_result['plan']['work'].values() | selectattr('reboot', 'defined') | map(attribute='reboot') | list }}
  when: __windows_installer_reboots | length > 0
  block:
    - name: Remember that this driver has had its reboot
      ansible.builtin.import_tasks: note.yml
      vars:
        __windows_installer_note: "{{ __windows_installer_reboots[0] }}"

    - name: Reboot after the installers
      ansible.windows.win_reboot:
        msg: gpulab.cuda is finishing the installation of NVIDIA's software
        reboot_timeout: "{{ nvidia_driver_reboot_timeout | default(1200) }}"

    - name: See how the host came back
      ansible.builtin.include_role:
        name: gpulab.cuda.gpu_plan
        tasks_from: again.yml
