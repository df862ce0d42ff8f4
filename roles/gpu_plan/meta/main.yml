---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Observe a host and work out the stack that fits
  standalone: false
