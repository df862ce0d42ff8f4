---
- name: Ask the lab's cache for its address and certificate
  ansible.builtin.slurp:
    src: /etc/gpulab/cache/client.json
  delegate_to: "{{ gpu_cache | default('localhost', true) | string | trim }}"
  register: __gpu_cache_answer
  ignore_unreachable: true
  failed_when: false
  when: gpu_cache | string | trim | lower not in ['', 'none', 'null', 'false'] and not __gpu_observed['windows']
