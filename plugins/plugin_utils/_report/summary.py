"""Private: a host's record as one row of text, and what it asks of a person, for the terminal and the fleet files."""

from __future__ import annotations

import collections
from collections.abc import Mapping
from typing import Any

from .record import tell_step

PARTS = {"driver": "Driver", "cuda": "CUDA", "cudnn": "cuDNN", "torch": "torch"}
COLUMNS = ("host", "status", "cards", "system", *PARTS, "checks")
SEVERITIES = ("error", "warning", "info")
NEXT_ACTIONS = {
    "unreachable": "Check that it is up and that Ansible can log in, then run this again.",
    "pending": "Run site.yml to carry out the plan.",
}

Data = Mapping[str, Any]


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def _first_of(entry: Any, *keys: str) -> str:
    """A described host may give a bare value where the facts have a mapping."""
    return str(next((entry[key] for key in keys if entry.get(key)), "") if isinstance(entry, Mapping) else entry)


def card_name(gpu: Any) -> str:
    return _first_of(gpu, "name", "pci_id", "compute_capability").removeprefix("GeForce ")


def card_counts(record: Data) -> collections.Counter[str]:
    return collections.Counter(map(card_name, as_list((record.get("facts") or {}).get("gpus"))))


def findings(record: Data) -> list[Data]:
    found = (one for one in as_list((record.get("facts") or {}).get("findings")) if isinstance(one, Mapping))
    return sorted(found, key=lambda one: severity_rank(one.get("severity")))


def severity_rank(severity: Any) -> int:
    return SEVERITIES.index(severity) if severity in SEVERITIES else len(SEVERITIES)


def _versions(entries: Any, *keys: str) -> list[str]:
    found = []
    for entry in as_list(entries):
        variant = entry.get("variant") if isinstance(entry, Mapping) else None
        number = ".".join(_first_of(entry, *keys).split(".")[:3])
        found.append(f"{number}+{variant}" if variant else number)
    return [version for version in dict.fromkeys(found) if version]


def installed(record: Data) -> dict[str, list[str]]:
    facts = record.get("facts") or {}
    return {
        "driver": _versions(facts.get("driver"), "version"),
        "cuda": _versions(facts.get("toolkits"), "series", "version"),
        "cudnn": _versions(facts.get("cudnn"), "version"),
        "torch": _versions(facts.get("torch"), "version"),
        "container_toolkit": _versions(facts.get("container_toolkit"), "version"),
    }


def planned(record: Data) -> dict[str, list[str]]:
    """What the plan would bring that is not there."""
    plan, have = record.get("plan") or {}, installed(record)
    goal = {
        "driver": _versions(plan.get("driver"), "version", "branch"),
        "cuda": _versions(plan.get("toolkits"), "series"),
        "cudnn": _versions(plan.get("cudnn"), "version"),
        "torch": _versions(plan.get("torch"), "version"),
        "container_toolkit": [one.get("version") or "newest" for one in as_list(plan.get("container_toolkit"))],
    }
    return {
        part: [version for version in versions if not any(f"{had}.".startswith(f"{version}.") for had in have[part])]
        for part, versions in goal.items()
    }


def steps(record: Data) -> list[str]:
    return [tell_step(step) for step in (record.get("plan") or {}).get("steps") or ()]


def advice(record: Data) -> list[str]:
    """The host's own messages say what to do, but for two statuses that have one answer."""
    messages = [str(message) for message in record.get("messages") or ()]
    is_answered = record["status"] == "pending" and messages
    return (
        [*messages, NEXT_ACTIONS[record["status"]]]
        if record["status"] in NEXT_ACTIONS and not is_answered
        else messages
    )


def _checks(record: Data) -> str:
    statuses = [check["status"] for check in record.get("checks") or ()]
    return f"{statuses.count('passed')}/{len(statuses)} {record.get('verify_level', '')}".strip() if statuses else ""


def _system(record: Data) -> str:
    system = (record.get("facts") or {}).get("os") or ""
    if isinstance(system, Mapping):
        return f"{system.get('id') or ''} {system.get('version') or ''}".strip()
    return str(system)


def summary(record: Data) -> dict[str, str]:
    have, new = installed(record), planned(record)
    return {
        "host": record["host"],
        "status": record["status"],
        "cards": ", ".join(f"{count} x {name}" if count > 1 else name for name, count in card_counts(record).items()),
        "system": _system(record),
        **{part: " -> ".join([", ".join(have[part]), *filter(None, [", ".join(new[part])])]).strip() for part in have},
        "checks": _checks(record),
    }
