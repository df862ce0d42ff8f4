---
argument_specs:
  main:
    short_description: Gather a host's stack for hosts with no network
    description: Changes no host. Downloads all that the plan needs into the folder gpu_bundle on the controller, with checksums.
    examples: |
      - name: Gather a bundle
        ansible.builtin.include_role:
          name: gpulab.cuda.gpu_bundle
        vars:
          gpu_bundle: /srv/gpu-bundle
    options:
      gpu_bundle_gatherer:
        description: The host that downloads, if not this one. It needs the same system, release and processor type.
        type: raw
        default: ""
