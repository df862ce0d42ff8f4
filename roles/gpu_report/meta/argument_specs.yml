---
argument_specs:
  main:
    short_description: Report the hosts
    description: Prints a table, writes the report folder, and fails the hosts whose status is in gpu_fail_on.
    options:
      gpu_report_dir:
        description: A folder on the controller.
        type: raw
        default: gpu-report
      gpu_fail_on:
        description: The statuses that fail the run.
        type: raw
        default:
          - conflict
          - rolled_back
          - failed
          - unreachable
