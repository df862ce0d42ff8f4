---
__gpu_plan_roles: [nvidia_driver, cuda_toolkit, cudnn, cuda_env, torch]
__gpu_plan_selected_roles: >-
  {{ __gpu_plan_tagged_roles if __gpu_orchestrated | default(false) else __gpu_alone | default(__gpu_plan_roles) }}
__gpu_plan_tagged_roles: >-
  {{ (__gpu_plan_roles if 'all' in ansible_run_tags else __gpu_plan_roles | intersect(ansible_run_tags))
     | difference(ansible_skip_tags) }}
