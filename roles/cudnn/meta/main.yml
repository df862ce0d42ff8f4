---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Add cuDNN to the toolkit
  standalone: false
