---
ansible:
  playbooks:
    converge: ../shared/site.yml
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
