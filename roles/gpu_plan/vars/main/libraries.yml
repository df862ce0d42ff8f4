---
# How cuDNN and torch are installed, under the variables' own names.
__gpu_plan_library_options: {}
