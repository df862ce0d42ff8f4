---
nvidia_driver_reboot_timeout: 1200
