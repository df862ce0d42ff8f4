---
argument_specs:
  main:
    short_description: Remove the stack, or parts of it
    description: Lists by name what would go, and removes it only when that is confirmed.
    examples: |
      - name: List what removing one toolkit would take
        ansible.builtin.include_role:
          name: gpulab.cuda.cuda_purge
        vars:
          cuda_purge_parts: [toolkit]
          cuda_purge_versions: ["11.8"]
    options:
      cuda_purge_parts:
        description: "all, or some parts, each by its name or its role's, such as driver or cuda_toolkit."
        type: raw
        default: all
      cuda_purge_versions:
        description: "all, or the toolkits to remove. It does not narrow the driver, torch or the container toolkit."
        type: raw
        default: all
      cuda_purge_confirm:
        description: "Whether to remove. Without it, the role only lists."
        type: raw
        default: false
