"""Private: the checks that would prove the torch in each environment."""

from __future__ import annotations

import ntpath
from collections.abc import Iterator
from pathlib import Path

from ..._catalog.cards import Card
from ..._catalog.tables import Catalog
from ..._model.check import Check, CheckDetails, arch_flag, failed_check, new_check
from ..._model.facts import (
    EnvironmentEntry,
    TorchFacts,
)
from ..._model.version import Version, cuda_of_variant, version
from ..common.damage import file_checks
from ..common.devices import on_each_device
from ..common.host import Host
from ..common.inspection import Batch, PartChecks, Prover, Stage, Subject
from ..common.rules import code_runs_on

PROGRAMS = Path(__file__).parent / "programs"


def usable_flags(card: Card, cuda: Version, catalog: Catalog) -> list[str]:
    """Every entry of torch's list of architectures that would serve this card."""
    known = sorted({card.capability, *(target for row in catalog.toolkits for target in row.targets)})
    flags = [f"sm_{arch_flag(target)}" for target in known if code_runs_on(target, card, cuda)]
    flags += [f"sm_{arch_flag(card.capability)}a", *(f"{flag}f" for flag in flags)]
    return flags + [f"compute_{arch_flag(target)}" for target in known if target <= card.capability]


def flags_by_card(host: Host, cuda: Version, catalog: Catalog) -> dict[str, list[str]]:
    return {card.name: usable_flags(card, cuda, catalog) for card in host.cards}


def _cuda(torch: TorchFacts) -> Version:
    return cuda_of_variant(torch["variant"]) or version("0")


def _linux_environment(entry: EnvironmentEntry, suffix: str, subject: Subject) -> Iterator[Check]:
    name, torch, environment = f"torch{suffix}", entry.get("torch"), entry.get("torch_environment")
    owner = environment.get("owner") if environment else None
    python = [f"{torch['path']}/bin/python", "-I"] if torch else []
    # A home folder may be closed to the user who runs the other checks.
    user: CheckDetails = {"user": owner} if owner and owner != "root" and not owner.isdigit() else {}
    if torch:
        flags = flags_by_card(subject.host, _cuda(torch), subject.catalog)
        cards = [f"{card}={','.join(usable)}" for card, usable in flags.items()]
        yield new_check(name, "install", [*python, "torch_code.py", *cards], **user)
    else:
        yield failed_check(name, "torch is not installed")
    training = new_check(f"torch_training{suffix}", "device", [*python, "torch_training.py"], needs=[name])
    yield on_each_device({**training, **user}, subject.facts)


def _linux(subject: Subject) -> Iterator[Batch]:
    facts, observed = subject.facts, subject.facts.get("environments") or {}
    if (subject.plan or facts)["torch"]:
        yield Batch(Stage.LIBRARIES, _linux_environment(facts, "", subject))
        yield Batch(Stage.FILES, file_checks("torch", facts))
    if subject.plan:
        paths = [torch["path"] for torch in subject.plan.get("other_torch", ())]
    else:
        paths = [entry["torch"]["path"] for entry in observed.values() if entry["torch"]]
    for path in paths:
        yield Batch(Stage.EXTRAS, _linux_environment(observed.get(path) or {}, f":{path}", subject))


def _windows_environment(subject: Subject) -> Iterator[Check]:
    torch = subject.facts["torch"]
    if not torch:
        yield failed_check("torch", "torch is not installed")
        yield on_each_device(new_check("torch_training", "device", needs=["torch"]), subject.facts)
        return
    path, is_conda = torch["path"], torch["source"] == "conda"
    python = [ntpath.join(path, "python.exe" if is_conda else r"Scripts\python.exe"), "-I"]
    activated: CheckDetails = {"first_on_path": rf"{path};{path}\Library\bin"} if is_conda else {}
    cards = [
        f"{card.name}={','.join(usable_flags(card, _cuda(torch), subject.catalog))}" for card in subject.host.cards
    ]
    yield new_check("torch", "install", [*python, "torch_code.py", *cards], **activated)
    training = new_check("torch_training", "device", [*python, "torch_training.py"], needs=["torch"])
    yield on_each_device({**training, **activated}, subject.facts)


def _windows(subject: Subject) -> Iterator[Batch]:
    if (subject.plan or subject.facts)["torch"]:
        yield Batch(Stage.LIBRARIES, _windows_environment(subject))


_LINUX = Prover(_linux, sorted(PROGRAMS.glob("*.py")), {"torch": lambda facts: facts["torch"]})
CHECKS = PartChecks(linux=_LINUX, windows=_LINUX._replace(checks=_windows))
