---
- name: Install Python's venv
  gpulab.cuda.apt_transaction:
    packages: "{{ __torch_work['packages'] }}"
  when: __torch_work['packages'] | length > 0

- name: Install torch, which takes some minutes
  gpulab.cuda.torch_environment:
    environment: "{{ __torch_work['environment'] }}"
