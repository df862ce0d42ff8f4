---
- name: Read the variables afresh, since installers edit them too
  ansible.builtin.include_role:
    name: gpulab.cuda.gpu_plan
    tasks_from: again.yml

- name: Set the variables
  ansible.builtin.include_role:
    name: gpulab.cuda.windows_installer
    tasks_from: variables.yml
  vars:
    __windows_installer_variables: "{{ gpu_plan_result['plan']['work']['cuda_env'] }}"
  when: "'cuda_env' in gpu_plan_result['plan']['work']"
