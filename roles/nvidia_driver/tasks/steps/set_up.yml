---
- name: Select the driver's branch and build the missing modules
  ansible.builtin.command:
    argv: "{{ item }}"
  loop: "{{ __nvidia_driver_step['builds'] }}"
  changed_when: true

- name: Keep nouveau off the cards, and set the module's options
  ansible.builtin.copy:
    dest: "{{ item['path'] }}"
    content: "{{ item['content'] }}"
    mode: "{{ item['mode'] }}"
  loop: "{{ __nvidia_driver_step['files'] }}"
  loop_control:
    label: "{{ item['path'] }}"

- name: Rebuild the initramfs
  ansible.builtin.command:
    argv: "{{ item }}"
  loop: "{{ __nvidia_driver_step['initramfs'] }}"
  changed_when: true

- name: Enable the driver's services
  ansible.builtin.systemd_service:
    name: "{{ item['name'] }}"
    enabled: true
    state: "{{ 'started' if item['start'] else omit }}"
  loop: "{{ __nvidia_driver_step['services'] }}"
  loop_control:
    label: "{{ item['name'] }}"
