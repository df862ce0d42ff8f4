"""Checks that the cuDNN under a root loads and is of the given version, with no nvcc or no headers to use."""

import ctypes
import glob
import sys


def main(root: str, expected: str) -> None:
    major, minor, patch = [*map(int, expected.split(".")), 0, 0][:3]
    patterns = (f"{glob.escape(root)}/{folder}/libcudnn.so.{major}" for folder in ("lib64", "lib", "lib/*-linux-gnu"))
    paths = [path for pattern in patterns for path in glob.glob(pattern)]
    if not paths:
        sys.exit(f"{root} has no libcudnn.so.{major}")
    # cuDNN 8 has no RPATH, and opens this part by name.
    for part in glob.glob(glob.escape(paths[0].replace("libcudnn.so", "libcudnn_ops_infer.so"))):
        ctypes.CDLL(part)
    loaded = ctypes.CDLL(paths[0]).cudnnGetVersion()
    if expected.count(".") > 1 and loaded != major * (10000 if major > 8 else 1000) + minor * 100 + patch:
        sys.exit(f"the files are cuDNN {expected}, and the library that loads is {loaded}")
    print(f"cuDNN {expected} loads")


if __name__ == "__main__":
    main(*sys.argv[1:])
