---
__gpu_plan_windows_options:
  cuda_toolkit_components: "{{ cuda_toolkit_components }}"
  cuda_toolkit_build_tools: "{{ cuda_toolkit_build_tools }}"
  gpu_windows_downloads: "{{ gpu_windows_downloads }}"
  gpu_proxy: "{{ gpu_proxy }}"
  gpu_no_proxy: "{{ gpu_no_proxy }}"
# Known before any contact, because the plays must not try sudo there.
__gpu_plan_windows: >-
  {{ ansible_shell_type | default('sh') | string is search('(powershell|cmd)$')
     or ansible_connection | default('ssh') | string is search('(winrm|psrp)$') }}
