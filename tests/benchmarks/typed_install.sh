#!/bin/sh
# The K80's stack on Debian 12 as an admin would type it. converge.py checks that it installs what site.yml does.
set -eu
export DEBIAN_FRONTEND=noninteractive TMPDIR=/var/tmp
cd "$(mktemp -d)"
step() { echo "step $(date +%s.%N) $1"; }
install() { apt-get install --yes --quiet --no-install-recommends "$@"; }

step "apt: the driver"
sed -i 's/ main$/ main contrib non-free non-free-firmware/' /etc/apt/sources.list
apt-get update
install "linux-headers-$(uname -r)" linux-headers-amd64 nvidia-tesla-470-kernel-dkms libnvidia-tesla-470-cuda1 \
    nvidia-tesla-470-smi libnvidia-tesla-470-cfg1 nvidia-persistenced

step "apt: the toolkit"
# Without this empty package, the toolkit would bring driver 535's libraries.
mkdir -p any/DEBIAN
printf '%s\n' 'Package: gpulab-cuda-11.8-any-driver' 'Version: 1' 'Architecture: all' 'Maintainer: lab' \
    'Provides: libcuda-11.8-1, libnvidia-ml.so.1 (= 535)' 'Description: empty' > any/DEBIAN/control
dpkg-deb --build any any.deb && dpkg --install any.deb
install nvidia-cuda-toolkit g++ g++-11 python3-venv

step "pip and unzipping: cuDNN"
python3 -m venv /opt/torch
/opt/torch/bin/pip download --no-deps nvidia-cudnn-cu11==8.5.0.96
python3 -m zipfile --extract nvidia_cudnn_cu11-*.whl .
mv nvidia/cudnn/include/*.h /usr/lib/cuda/include/
mv nvidia/cudnn/lib/*.so* /usr/lib/cuda/lib64/

step "pip: torch"
/opt/torch/bin/pip install torch==2.0.1 'numpy<2'
step end
