---
# A dozen described hosts for `make plan`. None is contacted: `gpu_host_description` takes any subset of the facts.
all:
  vars:
    gpu_fail_on: []
  hosts:
    fermi:
      gpu_host_description: {gpus: [GTX 580], os: ubuntu 16.04}
    kepler-desk:
      gpu_host_description: {gpus: [GTX 680], os: ubuntu 20.04}
    kepler-rack:
      gpu_host_description: {gpus: [Tesla K80, Tesla K80], os: debian 12}
    maxwell:
      gpu_host_description: {gpus: [GTX 980 Ti], os: debian 13}
    pascal:
      gpu_host_description: {gpus: [GTX 1080 Ti], os: ubuntu 22.04}
    volta:
      gpu_host_description: {gpus: [V100], os: rocky 8}
    turing:
      gpu_host_description: {gpus: [RTX 2080 Ti], os: windows 10}
    ampere:
      gpu_host_description:
        gpus: [RTX 3090]
        os: ubuntu 22.04
        driver: {version: 535.183.01, source: distro}
    ada:
      gpu_host_description: {gpus: [L40S], os: almalinux 9}
      torch_version: "2.7"
    hopper:
      gpu_host_description: {gpus: [GH200], os: ubuntu 24.04, arch: aarch64}
    blackwell:
      gpu_host_description: {gpus: [RTX 5090], os: ubuntu 24.04}
    mixed:
      gpu_host_description: {gpus: [GTX 1080 Ti, RTX 5090], os: ubuntu 24.04}
