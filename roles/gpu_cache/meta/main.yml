---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Set up the lab's download cache
  standalone: false
