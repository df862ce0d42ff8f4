---
argument_specs:
  main:
    short_description: Install the CUDA toolkit
    description: Installs nvcc, the libraries and a gcc that nvcc accepts, and never another driver.
    options:
      cuda_toolkit_version:
        description: auto, latest, keep, none, a version, or a list whose first is the default.
        type: raw
        default: auto
      cuda_toolkit_source:
        description: auto or distro. A what-if also takes nvidia, local_installer and runfile.
        type: raw
        default: auto
      cuda_toolkit_gcc:
        description: The gcc for nvcc alone. The system compiler never changes.
        type: raw
        default: auto
      cuda_toolkit_msvc:
        description: The Visual Studio year or MSVC toolset, in a what-if for Windows.
        type: raw
        default: auto
