---
- name: Observe the host
  gpulab.cuda.observe_host:
  register: __gpu_observed

- name: Agree on one stack for each uniform group  # noqa: run-once[task]
  gpulab.cuda.uniform_stacks:
  register: __gpu_uniform
  run_once: true

- name: Decide
  ansible.builtin.import_tasks: decide.yml
  vars:
    __gpu_plan_explain: "{{ __gpu_explain | default('changes' if __gpu_alone is defined else 'always') }}"
