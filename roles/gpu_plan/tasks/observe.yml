---
- name: Observe the host
  gpulab.cuda.gpu_facts:
    torch_path: "{{ torch_path }}"
    idle_command: "{{ gpu_idle_command }}"
    catalog: "{{ gpu_catalog }}"
  register: __gpu_observed
  when: not gpu_host_description
