"""Checks that a toolkit's runtime library loads, and is of the given series."""

import ctypes
import sys

if __name__ == "__main__":
    path, series = sys.argv[1:]
    number = ctypes.c_int()
    ctypes.CDLL(path).cudaRuntimeGetVersion(ctypes.byref(number))
    # Before CUDA 11 the call needs a driver, and leaves the number at 0 without one.
    found = f"{number.value // 1000}.{number.value % 1000 // 10}"
    if number.value and found != series:
        sys.exit(f"{path} is CUDA {found}, not {series}")
    print(f"{path} loads")
