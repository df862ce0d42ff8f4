---
- name: Observe the host
  gpulab.cuda.gpu_facts:
    torch_path: "{{ torch_path }}"
    torch_environments: "{{ torch_environments | from_yaml if torch_environments is string else torch_environments }}"
    torch_wheelhouse: "{{ torch_wheelhouse }}"
    idle_command: "{{ gpu_idle_command }}"
    catalog: "{{ gpu_catalog }}"
  register: __gpu_observed
  when: not gpu_host_description
