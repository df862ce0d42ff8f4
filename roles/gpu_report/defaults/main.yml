---
gpu_report_dir: gpu-report
gpu_report_prometheus: false
gpu_report_publish_dir: ""
gpu_report_publish_host: ""
gpu_fail_on: [conflict, rolled_back, failed, unreachable]
