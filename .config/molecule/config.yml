---
# Shared by every scenario. One that is named after a role runs that role alone, after those in GPULAB_NEEDS.
prerun: false
dependency:
  enabled: false
ansible:
  cfg:
    defaults:
      collections_path: ${MOLECULE_PROJECT_DIRECTORY}/collections
      inject_facts_as_vars: false
      display_skipped_hosts: false
      callback_result_format: yaml
    connection:
      pipelining: true
  playbooks:
    create: ../shared/create.yml
    prepare: ../shared/prepare.yml
    converge: ../shared/converge.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
  directory: .
  options:
    p: no:cacheprovider
scenario:
  # The first destroy makes Molecule forget the hosts of a run that was killed.
  test_sequence: [destroy, create, prepare, check, converge, idempotence, verify, destroy]
