---
- name: Install Squid, and prepare its authority and its folder
  gpulab.cuda.cache_server:
  register: __cache_server

# In check mode, a host may have no Squid yet.
- name: Run the cache
  when: "'squid' in __cache_server"
  environment:
    # Root's own may have a folder that others can write.
    PATH: /usr/sbin:/usr/bin:/sbin:/bin
  block:
    - name: Write Squid's settings
      ansible.builtin.template:
        src: squid.conf.j2
        dest: /etc/gpulab/cache/squid.conf
        owner: root
        mode: "0600"
        validate: "{{ __cache_server['squid']['program'] }} -n gpulab -k parse -f %s"
      register: __cache_settings
      # The old or the new settings may hold the password of the site's proxy, and Squid repeats those that it rejects.
      diff: false
      no_log: "{{ '@' in gpu_proxy | default('') | string }}"

    - name: Write the service
      ansible.builtin.template:
        src: gpulab-cache.service.j2
        dest: /etc/systemd/system/gpulab-cache.service
        mode: "0644"
      register: __cache_unit

    - name: Start the service
      ansible.builtin.systemd_service:
        name: gpulab-cache
        enabled: true
        state: "{{ 'restarted' if __cache_restarts | bool else 'started' }}"
        daemon_reload: "{{ __cache_restarts }}"
      vars:
        __cache_restarts: "{{ __cache_server['needs_start'] or __cache_settings is changed or __cache_unit is changed }}"
      when: not (__cache_server['check_mode'] and __cache_unit is changed)

    - name: Wait for the cache, and leave its address for the other hosts
      gpulab.cuda.cache_server:
        step: announce
        megabytes: "{{ __cache_server['megabytes'] }}"
