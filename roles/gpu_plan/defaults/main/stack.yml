---
# The defaults of all wishes stand here, because the planner cannot see those of a role that is included later.
nvidia_driver_version: auto
nvidia_driver_module: auto
nvidia_driver_source: auto
cuda_toolkit_version: auto
cuda_toolkit_source: auto
cuda_toolkit_gcc: auto
cuda_toolkit_msvc: auto
cudnn_version: auto
cudnn_source: auto
torch_version: auto
torch_source: auto
torch_python: auto
torch_path: /opt/torch
torch_packages: []
torch_extensions: false
gpu_mirrors: {}
gpu_reboot: never
gpu_idle_command: ""
gpu_assume_cards: []
gpu_host_description: {}
gpu_catalog: {}
gpu_uniform_group: ""
gpu_lock_file: ""
gpu_lock_host: ""
gpu_lock_update: false
