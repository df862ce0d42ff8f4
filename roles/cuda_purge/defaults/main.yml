---
cuda_purge_parts: all
cuda_purge_versions: all
cuda_purge_confirm: false
