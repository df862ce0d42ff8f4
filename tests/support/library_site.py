"""A stand-in torch and cuDNN to serve, and the wishes that ask for them."""

from .archives import cudnn_entries, write_tar
from .wheels import write_torch

ARCHIVE = "cudnn-linux-x86_64-9.13.0.50_cuda13-archive"
TORCH = "2.9.1+cu130"
IMPORT = "/opt/torch/bin/python -c 'import numpy, torch; print(torch.__version__)'"


def write_libraries(folder):
    write_torch(folder / "whl/cu130/torch", TORCH, "13.0")
    write_tar(folder / f"{ARCHIVE}.tar.xz", cudnn_entries("9.13.0", ARCHIVE, "lib"))


def library_wishes(url):
    """uv and numpy come from the real index. `gpu_mirrors.pytorch` has to be the same URL."""
    return {
        "torch_version": TORCH,
        "torch_source": "pytorch",
        "cudnn_version": "auto",
        "cudnn_archive": f"{url}/{ARCHIVE}.tar.xz",
    }
