---
ansible:
  playbooks:
    prepare: prepare.yml
    converge: converge.yml
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, destroy]
