---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Remove the stack, or parts of it
  standalone: false
