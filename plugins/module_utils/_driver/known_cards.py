"""Private: the cards that a host has had. They are kept on the host, since a controller may keep no files."""

import json
from typing import Optional

from .._host import paths as _paths
from .._host.errors import HostError
from .._host.machine import Machine
from .._host.shape import Document, Misshapen, read_stored

CARD = {key + "?": (str, None) for key in ("address", "pci_id", "name", "uuid")}
SHAPE = {"cards": [CARD], "removed": [str]}
FORGET = "Check that the host has all its cards, and delete that: site.yml then notes them anew."


def read_known_cards(machine: Machine) -> Optional[Document]:
    try:
        return read_stored(machine, _paths.KNOWN_CARDS, SHAPE)
    except Misshapen as error:
        raise HostError(f"{error} {FORGET}") from error


def write_known_cards(machine: Machine, known: Document) -> None:
    machine.write(_paths.KNOWN_CARDS, json.dumps(known, indent=4, sort_keys=True) + "\n")
