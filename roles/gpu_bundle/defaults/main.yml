---
gpu_bundle_gatherer: ""
