"""Stand-in toolkits and their cuDNN, on a FakeHost or a lab host."""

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


def _add_script(root, path, line):
    """On a lab host, reached as root."""
    root.check_output("install -D -m 755 /dev/null %s && printf '#!/bin/sh\\n%%s\\n' %s > %s", path, line, path)


def add_lab_toolkit(root, series):
    """Enough of a toolkit to be found, on a lab host."""
    folder = f"/usr/local/cuda-{series}"
    _add_script(root, f"{folder}/bin/nvcc", f"echo 'Cuda compilation tools, release {series}, V{series}.89'")
    root.check_output("echo 'CUDA Version %s.0' > %s", series, f"{folder}/version.txt")
