---
format: 1
hosts:
  k80:
    driver: 470.256.02
    kernel_module: proprietary
    driver_source: distro
    toolkit:
    - 11.7.1
    toolkit_source: runfile
    gcc: '11'
    cudnn: 8.5.0.96
    cudnn_source: archive
    torch: 2.0.1+cu117
    torch_source: pypi
    python: '3.11'
  node1:
    driver: '620'
    kernel_module: open
    driver_source: nvidia
    toolkit:
    - 13.0.3
    - 12.8.2
    toolkit_source: nvidia
    gcc: '13'
    cudnn: 9.29.0.40
    cudnn_source: pypi
    torch: 2.14.1+cu130
    torch_source: pypi
    python: '3.12'
    other_cudnn:
      '12.8':
        cudnn: 9.29.0.40
        cudnn_source: pypi
    other_torch:
      /opt/old:
        torch: 2.4.1+cu121
        torch_source: pytorch
        python: '3.12'
  node2:
    driver: '620'
    kernel_module: open
    driver_source: nvidia
    toolkit:
    - 13.0.3
    toolkit_source: nvidia
    gcc: '13'
    cudnn: 9.29.0.40
    cudnn_source: pypi
    torch: 2.14.1+cu130
    torch_source: pypi
    python: '3.12'
