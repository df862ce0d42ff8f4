---
ansible:
  playbooks:
    prepare: prepare.yml
    converge: ../shared/site.yml
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, destroy]
