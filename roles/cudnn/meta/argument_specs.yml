---
argument_specs:
  main:
    short_description: Add cuDNN to the toolkit
    description: Downloads the cuDNN that fits the cards and the toolkit, and merges it into the toolkit's
      root.
    options:
      cudnn_version:
        description: auto, latest, keep, none or a version.
        type: raw
        default: auto
      cudnn_source:
        description: auto, archive or pypi. A what-if also takes package.
        type: raw
        default: auto
      gpu_mirrors:
        description: Base URLs that replace the vendors', under nvidia, pytorch and pypi.
        type: raw
        default: {}
