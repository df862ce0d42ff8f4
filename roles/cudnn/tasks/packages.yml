---
- name: Get the local repository
  ansible.builtin.include_tasks: download.yml
  when: __cudnn_work['archive'] is mapping

- name: Install cuDNN's packages
  gpulab.cuda.package_transaction:
    transaction: "{{ __cudnn_work['transaction'] }}"
  when: __cudnn_work['transaction'] is mapping

- name: Take out the merged cuDNN, which would hide them
  gpulab.cuda.cudnn_merge:
    dest: "{{ __cudnn_work['merged_into'] }}"
    state: absent
  when: __cudnn_work['merged_into'] is truthy
