---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Install a CUDA build of torch
  standalone: false
