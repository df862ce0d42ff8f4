---
ansible:
  playbooks:
    converge: converge.yml
scenario:
  test_sequence: [destroy, create, check, converge, idempotence, verify, destroy]
