"""Checks that the given libraries of the driver load by name, as programs load them. No card is needed."""

import subprocess
import sys
from typing import List

LOAD = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"


def main(names: List[str]) -> None:
    for name in names:
        # In a process of its own: a library that is cut short can kill the loader.
        done = subprocess.run([sys.executable, "-c", LOAD, name], stderr=subprocess.PIPE, check=False)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().splitlines()
            sys.exit(f"{name} does not load: {said[-1] if said else f'the loader ended with status {done.returncode}'}")
    print(f"a program loads {', '.join(names)}")


if __name__ == "__main__":
    main(sys.argv[1:])
