---
- name: Find the cache
  ansible.builtin.import_tasks: ask_cache.yml

- name: Prepare the downloads
  gpulab.cuda.download_route:
  register: __plan_route

# A host that was lost just now must not go on without its bundle or proxy.
- name: Note where the downloads come from
  ansible.builtin.set_fact:
    __gpu_host: "{{ __gpu_host | combine({'environment': __plan_route['environment']}) }}"
