---
argument_specs:
  main:
    short_description: Install the CUDA toolkit
    description: Installs nvcc, the libraries and a gcc that nvcc accepts, and never another driver.
    examples: |
      - name: Install the distribution's toolkit
        ansible.builtin.include_role:
          name: gpulab.cuda.cuda_toolkit
        vars:
          cuda_toolkit_source: distro
    options:
      cuda_toolkit_version:
        description: auto, latest, keep, none, a version, or a list whose first is the default.
        type: raw
        default: auto
      cuda_toolkit_source:
        description: auto, nvidia (its network repository), distro, local_installer or runfile.
        type: raw
        default: auto
      cuda_toolkit_gcc:
        description: The gcc for nvcc alone. The system compiler never changes.
        type: raw
        default: auto
      cuda_toolkit_msvc:
        description: The Visual Studio year or MSVC toolset, for Windows.
        type: raw
        default: auto
      cuda_toolkit_build_tools:
        description: On Windows, what to do where no MSVC fits. check refuses, install adds Build Tools, ignore goes on.
        type: raw
        default: check
      cuda_toolkit_components:
        description: On Windows, auto, minimal, or a list of these and NVIDIA's names.
        type: raw
        default: auto
      gpu_windows_downloads:
        description: On Windows, a URL for any download, by its file name.
        type: raw
        default: {}
      cuda_toolkit_packages:
        description: "full, compiler (with the libraries) or runtime. auto is full for a new toolkit, and keeps what is
          there."
        type: raw
        default: auto
