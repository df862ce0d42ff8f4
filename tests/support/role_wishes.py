"""What the role scenarios ask of a stand-in host, with a tiny cuDNN that really links and a tiny torch."""

import subprocess

from .archives import cudnn_entries, write_tar
from .library_site import ARCHIVE, TORCH
from .wheels import write_torch, write_wheel

CUDNN_H = b"""
#include <stddef.h>
#include <cudnn_version.h>
#define CUDNN_VERSION (CUDNN_MAJOR * 10000 + CUDNN_MINOR * 100 + CUDNN_PATCHLEVEL)
extern "C" size_t cudnnGetVersion(void);
"""


def _write_cudnn(folder):
    options = ("-shared", "-Wl,-soname,libcudnn.so.9", "-o", folder / "library", "-xc", "-")
    subprocess.run(["gcc", *options], input=b"long cudnnGetVersion(void) { return 91300; }", check=True)
    entries = {name: one for name, one in cudnn_entries("9.13.0", ARCHIVE, "lib").items() if "_graph" not in name}
    entries[f"{ARCHIVE}/lib/libcudnn.so.9.13.0"] = (folder / "library").read_bytes()
    return write_tar(folder / f"{ARCHIVE}.tar", {**entries, f"{ARCHIVE}/include/cudnn.h": CUDNN_H})


def stand_in_wishes(folder):
    write_torch(folder / "wheels", TORCH, "13.0")
    write_wheel(folder / "wheels", "numpy", "2.1.0")
    write_wheel(folder / "wheels", "tool", "1.0", script="tool")
    archive = folder / f"{ARCHIVE}.tar"
    return {
        "nvidia_driver_version": "580",
        "cuda_toolkit_version": "13.0",
        "cudnn_archive": str(archive if archive.exists() else _write_cudnn(folder)),
        "torch_version": TORCH,
        "torch_wheelhouse": str(folder / "wheels"),
        "container_toolkit_version": "1.20",
        "gpu_reboot": "when_needed",
        "gpu_verify_level": "install",
    }
