"""Checks that the driver lists every card whose bus address is given."""

import os
import shutil
import subprocess
import sys
from typing import List, Tuple


def place(address: str) -> Tuple[int, str]:
    domain, _colon, rest = address.strip().lower().partition(":")
    return int(domain, 16), rest


def main(addresses: List[str]) -> None:
    program = shutil.which("nvidia-smi", path=os.environ["PATH"] + ":/usr/lib/wsl/lib")
    if program is None:
        sys.exit("nvidia-smi is not installed")
    query = [program, "--query-gpu=pci.bus_id", "--format=csv,noheader"]
    answer = subprocess.run(query, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    text = answer.stdout.decode(errors="replace").strip()
    if answer.returncode:
        sys.exit(f"nvidia-smi ended with status {answer.returncode}: {text}")
    seen = {place(line) for line in text.splitlines() if line.count(":") == 2 and line[0].isdigit()}
    unseen = [address for address in addresses if place(address) not in seen]
    if unseen or not seen:
        sys.exit(f"the driver does not see the card at {', '.join(unseen) or 'any address'}")
    print(f"the driver sees {len(seen)} card(s)")


if __name__ == "__main__":
    main(sys.argv[1:])
