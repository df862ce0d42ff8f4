---
gpu_cache_address: ""
gpu_cache_port: 3148
gpu_cache_listen: ""
gpu_cache_clients: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, "fc00::/7"]
gpu_cache_dir: /var/spool/squid/gpulab
gpu_cache_size: 100
