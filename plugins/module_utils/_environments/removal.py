"""Private: removes what the collection installed in environments, and keeps the rest."""

import os
from typing import List, Sequence

from .._host.accounts import user_of
from .._host.errors import HostError
from .._host.places import locate
from .folders import PREVIOUS, STAGING, Folders, tell_kept


def remove_environments(paths: Sequence[str]) -> List[str]:
    """Returns the folders of kept files. What one owner has done to a path does not spare the others."""
    kept, failures = [], []
    for path in paths:
        place = locate(path)
        folders = Folders(place, place.holder or user_of(os.geteuid()))
        try:
            for ending in (STAGING, PREVIOUS, ""):
                folders.clear(ending)
        except HostError as error:
            failures.append(str(error))
        kept += folders.kept
    if failures:
        raise HostError("\n".join([*failures, *map(tell_kept, kept)]))
    return kept
