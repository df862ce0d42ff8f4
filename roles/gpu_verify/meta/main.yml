---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Prove the stack by using it
  standalone: false
