"""Private: the places that an account other than root can write, and what the roles leave alone because of that."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._host.trust import Exposure
from ..._model.facts import Facts, Managed


class ExposedPlace(NamedTuple):
    kind: str
    place: str
    exposure: Exposure


def exposed_places(facts: Facts, *kinds: str) -> list[ExposedPlace]:
    return [
        ExposedPlace(one["kind"], one["place"], Exposure(one["path"], one["writer"]))
        for one in (facts.get("managed") or Managed()).get("exposures") or ()
        if one["kind"] in kinds
    ]


def why_unmanaged(facts: Facts, root: str | None) -> str | None:
    """For a toolkit's root folder, which need not exist yet."""
    places = exposed_places(facts, "toolkit")
    return next((one.exposure.reason for one in places if f"{root}/".startswith(f"{one.place}/")), None)


def why_no_driver_is_built(facts: Facts) -> str | None:
    for one in exposed_places(facts, "driver_sources"):
        return f"DKMS would run what is in {one.place} as root, and {one.exposure.reason}. {one.exposure.remedy}"
    return None


def ldconfig_commands(facts: Facts, relinked: str | None = None) -> list[list[str]]:
    """`relinked` is about to lead to a toolkit that is root's."""
    places = [one.place for one in exposed_places(facts, "libraries")]
    return [["ldconfig"]] if all(relinked and place.startswith(f"{relinked}/") for place in places) else []


def trusted_search_path(facts: Facts) -> dict[str, str]:
    """For the environment of tasks, since Ansible's own modules find their programs on PATH too."""
    exposed = {one.place for one in exposed_places(facts, "programs")}
    if not exposed:
        return {}
    return {"PATH": ":".join(folder for folder in facts["managed"]["search_path"] if folder not in exposed)}
