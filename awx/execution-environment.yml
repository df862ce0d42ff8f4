---
# For ansible-builder. The collection itself comes with the project, so the image holds only what it needs.
version: 3
images:
  base_image:
    name: rockylinux:9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  # The last that manages Ubuntu 20.04. Ubuntu 18.04 and the stock Python of Enterprise Linux 8 need 2.16.
  ansible_core:
    package_pip: ansible-core~=2.19.0
  ansible_runner:
    package_pip: ansible-runner~=2.4
  galaxy:
    collections:
      - name: ansible.windows
      - name: community.general
  python:
    - cryptography<51
    - packaging
    - pypsrp
    - pywinrm
  system:
    - openssh-clients
    - sshpass
additional_build_steps:
  prepend_base:
    - RUN dnf install --assumeyes python3.12-pip
