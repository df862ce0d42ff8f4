---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Give every shell the default toolkit
  standalone: false
