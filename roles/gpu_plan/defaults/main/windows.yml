---
cuda_toolkit_components: auto
cuda_toolkit_build_tools: check
gpu_windows_downloads: {}
