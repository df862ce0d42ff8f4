"""Private: the cards that a host has had. They are kept on the host, since a controller may keep no files."""

import json
from typing import Optional, cast

from .._host import paths as _paths
from .._host.errors import HostError
from .._host.machine import Machine
from .._host.shape import Misshapen, read_stored
from .observed import KnownCards

CARD = dict.fromkeys(("address", "pci_id?", "name?", "uuid?"), (str, None))
SHAPE = {"cards": [CARD], "removed": [str]}
FORGET = "Check that the host has all its cards, and delete that: site.yml then notes them anew."


def read_known_cards(machine: Machine) -> Optional[KnownCards]:
    try:
        return cast(Optional[KnownCards], read_stored(machine, _paths.KNOWN_CARDS, SHAPE))
    except Misshapen as error:
        raise HostError(f"{error} {FORGET}") from error


def write_known_cards(machine: Machine, known: KnownCards) -> None:
    machine.write(_paths.KNOWN_CARDS, json.dumps(known, indent=4, sort_keys=True) + "\n")
