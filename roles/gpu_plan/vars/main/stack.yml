---
__gpu_plan_roles: [nvidia_driver, cuda_toolkit, cudnn, cuda_env, torch, container_toolkit]
__gpu_plan_selected_roles: >-
  {{ __gpu_plan_tagged_roles if __gpu_orchestrated | default(false) else __gpu_alone | default(__gpu_plan_roles) }}
__gpu_plan_tagged_roles: >-
  {{ (__gpu_plan_roles if 'all' in ansible_run_tags else __gpu_plan_roles | intersect(ansible_run_tags))
     | difference(ansible_skip_tags) }}
__gpu_plan_stack_options:
  nvidia_driver_packages: "{{ nvidia_driver_packages }}"
  nvidia_driver_hold: "{{ nvidia_driver_hold }}"
  nvidia_driver_fabric_manager: "{{ nvidia_driver_fabric_manager }}"
  nvidia_driver_reload: "{{ nvidia_driver_reload }}"
  nvidia_driver_options: "{{ nvidia_driver_options }}"
  cuda_toolkit_packages: "{{ cuda_toolkit_packages }}"
  container_toolkit_version: "{{ container_toolkit_version }}"
  container_toolkit_engines: "{{ container_toolkit_engines }}"
  container_toolkit_docker: "{{ container_toolkit_docker }}"
  container_toolkit_users: "{{ container_toolkit_users }}"
  container_toolkit_restart: "{{ container_toolkit_restart }}"
  container_toolkit_image: "{{ container_toolkit_image }}"
  gpu_keys: "{{ gpu_keys }}"
  gpu_checksums: "{{ gpu_checksums }}"
  gpu_package_lock_wait: "{{ gpu_package_lock_wait }}"
  gpu_busy_wait: "{{ gpu_busy_wait }}"
  gpu_verify_level: "{{ gpu_verify_level | default('') }}"
  gpu_serial: "{{ gpu_serial | default('') }}"
  gpu_max_failures: "{{ gpu_max_failures | default('') }}"
__gpu_plan_purge:
  parts: "{{ cuda_purge_parts | default('') }}"
  versions: "{{ cuda_purge_versions | default('') }}"
  confirm: "{{ cuda_purge_confirm | default(false) }}"
__gpu_plan_proxies:
  http_proxy: "{{ gpu_proxy | trim }}"
  https_proxy: "{{ gpu_proxy | trim }}"
  no_proxy: "{{ (gpu_no_proxy if gpu_no_proxy is string else gpu_no_proxy | default([], true) | join(',')) | replace(' ', '') }}"
