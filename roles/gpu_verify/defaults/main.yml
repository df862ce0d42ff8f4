---
gpu_verify_level: device
gpu_verify_user: nobody
