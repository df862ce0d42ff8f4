---
- name: Set Squid up
  gpulab.cuda.cache_server:
