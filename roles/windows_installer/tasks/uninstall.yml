---
- name: Run NVIDIA's uninstallers
  ansible.windows.win_package:
    product_id: "{{ item }}"
    state: absent
    arguments: -silent -n
    expected_return_code: [0, 1, 3010]
  loop: "{{ __windows_installer_uninstallers }}"
