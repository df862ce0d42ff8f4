---
# How cuDNN and torch are installed, under the variables' own names.
__gpu_plan_library_options:
  cudnn_archive: "{{ cudnn_archive }}"
  cudnn_checksum: "{{ cudnn_checksum }}"
  cudnn_by_toolkit: "{{ cudnn_by_toolkit }}"
  torch_owner: "{{ torch_owner }}"
  torch_environments: "{{ torch_environments }}"
  torch_wheelhouse: "{{ torch_wheelhouse }}"
  torch_conda_channels: "{{ torch_conda_channels }}"
  torch_build_sources: "{{ torch_build_sources }}"
  torch_build_environment: "{{ torch_build_environment }}"
  torch_build_wheels: "{{ torch_build_wheels }}"
