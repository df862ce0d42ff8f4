"""Private: releases that DKMS still lists, though their source is gone. One stops all its builds for a new kernel.

apt leaves one behind when it unpacks the new source before the old release's removal script has run.
"""

import os
import shutil
from typing import List

from .._host.machine import Machine


def stale_trees(machine: Machine) -> List[str]:
    trees = machine.glob("/var/lib/dkms/nvidia*/[0-9]*")
    return [tree for tree in trees if not machine.exists(tree + "/source/dkms.conf")]


def remove_stale_trees(machine: Machine) -> None:
    """`dkms remove` refuses them."""
    for tree in stale_trees(machine):
        for link in machine.glob(os.path.dirname(tree) + "/kernel-*"):
            if machine.resolve(link).startswith(machine.resolve(tree) + "/"):
                machine.remove(link)
        shutil.rmtree(machine.root + tree, ignore_errors=True)
