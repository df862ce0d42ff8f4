---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Report the hosts
  standalone: false
