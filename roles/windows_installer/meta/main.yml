---
# Written by `make docs` from argument_specs.yml.
galaxy_info:
  description: Download, check and run one installer on Windows
  standalone: false
