"""Private: the places that an account other than root can write, and what the roles leave alone because of that."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from ....module_utils._host.trust import Exposure
from ..._model.facts import Facts
from ..._model.finding import Finding, new_finding

CONSEQUENCES = {
    "programs": "is searched for programs, so root's work leaves it off PATH",
    "libraries": "is on the loader's path, so the roles do not run ldconfig. Packages still do",
    "modules": "holds Python modules that root's Python may load",
}


class ExposedPlace(NamedTuple):
    kind: str
    place: str
    exposure: Exposure


def exposed_places(facts: Facts, *kinds: str) -> list[ExposedPlace]:
    return [
        ExposedPlace(one["kind"], one["place"], Exposure(one["path"], one["writer"]))
        for one in (facts.get("managed") or {}).get("exposures") or ()
        if one["kind"] in kinds
    ]


def why_unmanaged(facts: Facts, root: str | None) -> str | None:
    """For a toolkit's root folder, which need not exist yet."""
    places = exposed_places(facts, "toolkit")
    return next((one.exposure.reason for one in places if f"{root}/".startswith(f"{one.place}/")), None)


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


def exposure_findings(facts: Facts) -> Iterator[Finding]:
    places = exposed_places(facts, "toolkit")
    roots = [toolkit["path"] for toolkit in facts["toolkits"]]
    told = set()
    for _kind, place, exposure in sorted(places, key=lambda one: one.place not in roots):
        if place in roots or exposure not in told:
            is_inside = f"{exposure.path}/".startswith(f"{place}/") and place in roots
            remedy = f"chown -hR root: {shlex.quote(place)} && chmod -R go-w {shlex.quote(place)}"
            yield new_finding(
                "toolkit_not_managed",
                "warning",
                "toolkit",
                f"Root runs, installs and removes no toolkit or cuDNN in {place}, because {exposure.reason}.",
                f"Move it away, or if you trust what it holds: {remedy if is_inside else exposure.remedy}",
            )
            told.add(exposure)
    for kind, place, exposure in exposed_places(facts, *CONSEQUENCES):
        yield new_finding(
            "writable_by_users",
            "warning",
            "toolkit",
            f"{place} {CONSEQUENCES[kind]}: {exposure.reason}.",
            f"Move that away, or if you trust it: {exposure.remedy}",
        )
