---
- name: Remember that a reboot will be needed
  when: __nvidia_driver_work['state'] | default(false, true) is mapping
  block:
    - name: Create the state folder
      ansible.builtin.file:
        path: "{{ __nvidia_driver_work['state']['path'] | dirname }}"
        state: directory
        mode: "0755"

    - name: Write the state file
      ansible.builtin.copy:
        dest: "{{ __nvidia_driver_work['state']['path'] }}"
        content: "{{ __nvidia_driver_work['state']['content'] | to_nice_json }}\n"
        mode: "0644"

- name: Install the packages
  when: __nvidia_driver_work['transaction'] is mapping
  block:
    - name: Install the driver and build its module, which takes some minutes
      gpulab.cuda.apt_transaction:
        components: "{{ __nvidia_driver_work['transaction']['components'] }}"
        packages: "{{ __nvidia_driver_work['transaction']['packages'] }}"
        reinstall: "{{ __nvidia_driver_work['transaction']['reinstall'] }}"
        mend: "{{ __nvidia_driver_work['transaction']['mend'] }}"
        driver: "{{ __nvidia_driver_work['transaction']['driver'] }}"

    - name: See what the packages have left to do
      ansible.builtin.include_role:
        name: gpulab.cuda.gpu_plan
        tasks_from: again.yml

- name: Select the driver's branch
  ansible.builtin.command:
    argv: "{{ item }}"
  loop: "{{ __nvidia_driver_work['alternatives'] | default([]) }}"
  changed_when: true

- name: Build the missing modules
  ansible.builtin.command:
    argv: "{{ item }}"
  loop: "{{ __nvidia_driver_work['builds'] | default([]) }}"
  changed_when: true

- name: Keep nouveau off the cards
  ansible.builtin.copy:
    dest: "{{ item['path'] }}"
    content: "{{ item['content'] }}"
    mode: "{{ item['mode'] }}"
  loop: "{{ __nvidia_driver_work['files'] | default([]) }}"
  loop_control:
    label: "{{ item['path'] }}"

- name: Rebuild the initramfs
  ansible.builtin.command:
    argv: [update-initramfs, -u, -k, "{{ item }}"]
  loop: "{{ __nvidia_driver_work['initramfs'] | default([]) }}"
  changed_when: true

- name: Start the persistence daemon at boot
  ansible.builtin.systemd_service:
    name: nvidia-persistenced
    enabled: true
  when: __nvidia_driver_work['enable_daemon'] | default(false)

- name: See whether the host must and may reboot now
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
    tasks_from: again.yml

- name: Reboot into the driver
  ansible.builtin.reboot:
    msg: gpulab.cuda is loading the NVIDIA driver
    reboot_timeout: "{{ nvidia_driver_reboot_timeout }}"
  when: __nvidia_driver_work['reboot'] | default(false)
