---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Give containers the cards
  standalone: false
