---
- name: Collect the wishes
  ansible.builtin.set_fact:
    __gpu_failure: false
    __gpu_windows: "{{ __gpu_plan_windows }}"
    __gpu_first_plan: {}
    __gpu_done: []
    __gpu_held: ""
    __gpu_environment: "{{ __gpu_plan_proxies if gpu_proxy else {} }}"
    __gpu_will_report: "{{ __gpu_orchestrated | default(__gpu_reporting) | default(false) }}"
    __gpu_uniform_group: "{{ gpu_uniform_group | default('', true) | string | trim }}"
    __gpu_request:
      host: "{{ gpu_host_description | default('', true) }}"
      installable_only: "{{ not gpu_host_description }}"
      roles: "{{ __gpu_plan_selected_roles }}"
      driver: "{{ nvidia_driver_version }}"
      kernel_module: "{{ nvidia_driver_module }}"
      driver_source: "{{ nvidia_driver_source }}"
      toolkit: "{{ cuda_toolkit_version }}"
      toolkit_source: "{{ cuda_toolkit_source }}"
      gcc: "{{ cuda_toolkit_gcc }}"
      msvc: "{{ cuda_toolkit_msvc }}"
      cudnn: "{{ cudnn_version }}"
      cudnn_source: "{{ cudnn_source }}"
      torch: "{{ torch_version }}"
      torch_source: "{{ torch_source }}"
      python: "{{ torch_python }}"
      torch_path: "{{ torch_path }}"
      torch_packages: "{{ torch_packages }}"
      torch_extensions: "{{ torch_extensions }}"
      mirrors: "{{ gpu_mirrors }}"
      reboot: "{{ gpu_reboot }}"
      assume_cards: "{{ gpu_assume_cards }}"
      catalog: "{{ gpu_catalog }}"
      lock_file: "{{ gpu_lock_file }}"
      lock_host: "{{ gpu_lock_host }}"
      lock_update: "{{ gpu_lock_update }}"
      options: "{{ __gpu_plan_library_options | combine(__gpu_plan_windows_options) }}"
      stack_options: "{{ __gpu_plan_stack_options }}"
      purge: "{{ __gpu_plan_purge if __gpu_purging | default(false) else {} }}"

- name: Observe
  ansible.builtin.import_tasks: observe.yml

- name: Agree on one stack for each uniform group  # noqa: run-once[task]
  gpulab.cuda.uniform_stacks:
  register: __gpu_uniform
  run_once: true

- name: Decide
  ansible.builtin.import_tasks: decide.yml
  vars:
    __gpu_plan_explain: "{{ __gpu_explain | default('changes' if __gpu_alone is defined else 'always') }}"
