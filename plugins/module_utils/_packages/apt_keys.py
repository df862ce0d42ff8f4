"""Private: the entries that apt has for a vendor's repository, and the keys that they trust."""

import re
from typing import List, Optional, Set

from .._download.openpgp import read_keys
from .._host.machine import Machine
from .apt_sources import Entry, entries
from .observed import VendorEntry

VENDOR_PLACE = re.compile(r"/compute/cuda/repos/|/libnvidia-container/")


def place_of(uri: str) -> str:
    return (
        re.sub(r"^\w+://([^/]*@)?", "", uri)
        .rstrip("/")
        .replace("$(ARCH)", "")
        .replace("/amd64", "/")
        .replace("/arm64", "/")
        .rstrip("/")
    )


def fingerprints_of(machine: Machine, entry: Entry) -> Optional[Set[str]]:
    """None where it is not known which keys the entry trusts."""
    signed_by = entry.options.get("signed-by")
    if entry.options.get("trusted") == "yes" or (signed_by and "/" not in signed_by):
        return None
    if signed_by and "BEGIN PGP" in signed_by:
        return set(read_keys(signed_by.encode()))
    paths = (
        re.split(r"[,\s]+", signed_by)
        if signed_by
        else machine.glob("/etc/apt/trusted.gpg") + machine.glob("/etc/apt/trusted.gpg.d/*")
    )
    return {fingerprint for path in paths for fingerprint in read_keys(machine.content(path) or b"")}


def vendor_entries(machine: Machine) -> List[VendorEntry]:
    found = [(entry, fingerprints_of(machine, entry)) for entry in entries(machine) if VENDOR_PLACE.search(entry.uri)]
    return [
        {
            "file": entry.file,
            "place": place_of(entry.uri),
            "signed_by": entry.options.get("signed-by"),
            "keys": keys if keys is None else sorted(keys),
        }
        for entry, keys in found
    ]
