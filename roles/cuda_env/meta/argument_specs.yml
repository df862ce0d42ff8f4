---
argument_specs:
  main:
    short_description: Give every shell the default toolkit
    description: Sets PATH and CUDA_HOME for sh, bash, zsh and fish through drop-ins.
    examples: |
      - name: Put the default toolkit on the path
        ansible.builtin.include_role:
          name: gpulab.cuda.cuda_env
    options:
      cuda_toolkit_version:
        description: auto, latest, keep, none, a version, or a list whose first is the default.
        type: raw
        default: auto
