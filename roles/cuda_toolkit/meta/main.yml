---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Install the CUDA toolkit
  standalone: false
