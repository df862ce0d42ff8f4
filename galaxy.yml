---
namespace: gpulab
name: cuda
version: 0.5.2
readme: README.md
authors:
  - gpulab.cuda developers
description: Works out, installs and proves the NVIDIA driver, CUDA, cuDNN and PyTorch that fit each host of a lab.
license:
  - GPL-3.0-or-later
tags: [linux, infrastructure, nvidia, cuda, gpu, pytorch]
# Galaxy requires a URL. Whoever publishes the collection puts its own here.
repository: https://replace-me.invalid/
dependencies: {}
build_ignore:
  - .*
  - "*.tar.gz"
  - ansible.cfg
  - awx
  - changelogs/config.yaml
  - collections
  - gpu-bundle
  - gpu-report
  - Makefile
  - molecule
  - pyproject.toml
  - requirements*.txt
  - tests
  - tools
