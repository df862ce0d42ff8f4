---
__nvidia_driver_scheduler_host: >-
  {{ gpu_drain_from | default(inventory_hostname if __nvidia_driver_step['scheduler'] == 'slurm' else 'localhost', true) }}
__nvidia_driver_scheduler_needs_root: >-
  {{ __nvidia_driver_step['scheduler'] == 'slurm' and gpu_drain_from not in ['localhost', '127.0.0.1'] }}
