---
argument_specs:
  main:
    short_description: Add cuDNN to the toolkit
    description: Downloads the cuDNN that fits the cards and the toolkit, and merges it into the toolkit's
      root.
    examples: |
      - name: Add the newest cuDNN 9 that fits
        ansible.builtin.include_role:
          name: gpulab.cuda.cudnn
        vars:
          cudnn_version: "9"
    options:
      cudnn_version:
        description: auto, latest, keep, none or a version.
        type: raw
        default: auto
      cudnn_source:
        description: auto, archive, pypi or package.
        type: raw
        default: auto
      cudnn_archive:
        description: A file on the controller, or a URL, to install instead of what cudnn_source has.
        type: raw
        default: ""
      cudnn_checksum:
        description: What cudnn_archive must hash to.
        type: raw
        default: ""
      cudnn_by_toolkit:
        description: By CUDA series, a toolkit's own cuDNN. A version, or version, source, archive and checksum.
        type: raw
        default: {}
      gpu_mirrors:
        description: Base URLs that replace the vendors', under nvidia, pytorch and pypi.
        type: raw
        default: {}
