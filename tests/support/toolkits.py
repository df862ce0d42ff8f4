"""A toolkit and its cuDNN on a FakeHost."""

from .archives import header


def add_toolkit(host, series):
    nvcc = f"/usr/local/cuda-{series}/bin/nvcc"
    host.write(nvcc)
    host.answer(nvcc, f"Cuda compilation tools, release {series}, V{series}.89")


def add_cudnn(host, series, version):
    """With no series it is the system's."""
    root = f"/usr/local/cuda-{series}" if series else "/usr"
    host.write(f"{root}/include/cudnn_version.h", header(version).decode())
    host.write(f"{root}/lib64/libcudnn.so.{version}")
