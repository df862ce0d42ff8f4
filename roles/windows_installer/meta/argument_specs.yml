---
argument_specs:
  main:
    short_description: Download, check and run one installer on Windows
    description: Private. The other roles give it the plan's description of the installer.
    options: {}
    examples: |
      - name: Install the driver, which on Windows goes through this role
        ansible.builtin.include_role:
          name: gpulab.cuda.nvidia_driver
