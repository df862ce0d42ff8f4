---
argument_specs:
  main:
    short_description: Install the NVIDIA driver and load it
    description: Enables the repository components, installs headers, builds the module with DKMS, keeps nouveau
      off, enables the persistence daemon, and reboots by consent.
    options:
      nvidia_driver_version:
        description: auto, latest, keep, none, a branch such as "580", or a full version.
        type: raw
        default: auto
      nvidia_driver_module:
        description: auto, open or proprietary.
        type: raw
        default: auto
      nvidia_driver_source:
        description: auto or distro. A what-if also takes nvidia, local_installer and runfile.
        type: raw
        default: auto
      gpu_reboot:
        description: never, when_idle or when_needed.
        type: raw
        default: never
      gpu_idle_command:
        description: A shell command that ends with status 0 while the host is idle.
        type: raw
        default: ""
      nvidia_driver_reboot_timeout:
        description: Seconds to wait for the host after a reboot.
        type: raw
        default: 1200
