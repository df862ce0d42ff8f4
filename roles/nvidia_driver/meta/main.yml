---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Install the NVIDIA driver and load it
  standalone: false
