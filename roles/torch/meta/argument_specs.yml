---
argument_specs:
  main:
    short_description: Install a CUDA build of torch
    description: Builds a uv environment that ordinary users can run.
    options:
      torch_version:
        description: auto, latest, keep, none, a version, a build such as "2.7.1+cu126", or a range.
        type: raw
        default: auto
      torch_source:
        description: auto, pypi or pytorch. A what-if also takes conda, wheelhouse and build.
        type: raw
        default: auto
      torch_python:
        description: The Python version of torch's environment.
        type: raw
        default: auto
      torch_path:
        description: The environment, with bin/python in it.
        type: raw
        default: /opt/torch
      torch_packages:
        description: More requirements. torchvision and torchaudio get the versions that match.
        type: raw
        default: []
      torch_extensions:
        description: Whether nvcc must be of torch's CUDA major, so that extensions compile.
        type: raw
        default: false
      gpu_mirrors:
        description: Base URLs that replace the vendors', under nvidia, pytorch and pypi.
        type: raw
        default: {}
