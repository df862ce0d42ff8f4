"""Checks that modprobe would find the NVIDIA modules, built for this kernel, at the given version."""

import os
import re
import subprocess
import sys


def output(*command: str) -> str:
    return (
        subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False).stdout.decode().strip()
    )


def check(name: str, version: str) -> str:
    release = os.uname().release
    # Debian's modules have other names, and a rule that loads them under these.
    actions = output("modprobe", "--show-depends", name)
    renamed = re.findall(r"modprobe -i (nvidia[\w-]*)", actions)
    blocked = re.search(r"^install +(\S*\b(?:false|true)) *$", actions, re.M)
    if blocked:
        sys.exit(f"a rule in modprobe.d runs {blocked.group(1)} in place of loading {name}: see modprobe --showconfig")
    module = renamed[-1] if renamed else name
    path = output("modinfo", "--filename", module)
    if not os.path.isfile(path):
        sys.exit(f"Linux {release} has no module {module}")
    if output("modinfo", "--field", "vermagic", path).split()[0] != release and "weak-updates" not in path:
        sys.exit(f"{path} was not built for Linux {release}")
    found = output("modinfo", "--field", "version", path)
    if found and not (found + ".").startswith(version + "."):
        sys.exit(f"{path} is version {found}, and the driver is {version}")
    return f"{module} {found} is built for Linux {release}"


if __name__ == "__main__":
    told = check("nvidia", sys.argv[1])
    check("nvidia-uvm", sys.argv[1])
    print(told)
