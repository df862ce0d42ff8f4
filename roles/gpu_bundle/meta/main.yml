---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Gather a host's stack for hosts with no network
  standalone: false
