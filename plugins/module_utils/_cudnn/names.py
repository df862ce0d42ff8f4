"""Private: what the names of NVIDIA's cuDNN downloads, and of the files in them, tell."""

import re
from typing import Optional

VERSIONS = (
    r"cudnn-[\w-]+?-(\d+(?:\.\d+){2,3})_cuda",
    r"cudnn-\d+\.\d+-[\w.-]+?-v(\d+(?:\.\d+){2,3})",
    r"cudnn_cu\d+-(\d+(?:\.\d+){2,3})",
    r"cudnn-local-repo-[\w.]+?-(\d+(?:\.\d+){2,3})",
    r"libcudnn\w*\.so\.(\d+\.\d+\.\d+)$",
)
CUDAS = (r"cudnn-(\d+\.\d+)-(?:linux|windows)", r"_cuda(\d+(?:\.\d+)?)-archive", r"cudnn_cu(\d+)-")


def version_in_name(name: str) -> Optional[str]:
    return next((found.group(1) for found in (re.search(pattern, name) for pattern in VERSIONS) if found), None)


def cuda_in_name(name: str) -> Optional[str]:
    """From a name such as cudnn-11.0-linux-…, …_cuda12-archive or nvidia_cudnn_cu12-…."""
    return next((found.group(1) for found in (re.search(pattern, name) for pattern in CUDAS) if found), None)


def cuda_major(name: str) -> Optional[int]:
    cuda = cuda_in_name(name)
    return int(cuda.split(".")[0]) if cuda else None
