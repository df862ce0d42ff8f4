---
gpu_report_dir: gpu-report
gpu_fail_on: [conflict, rolled_back, failed, unreachable]
