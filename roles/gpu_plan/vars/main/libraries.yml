---
# How cuDNN and torch are installed, under the variables' own names.
__gpu_plan_library_options:
  cudnn_archive: "{{ cudnn_archive }}"
  cudnn_checksum: "{{ cudnn_checksum }}"
  cudnn_by_toolkit: "{{ cudnn_by_toolkit }}"
