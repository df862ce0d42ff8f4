"""Private: which cuDNN and torch the roles can install on a real host."""

from __future__ import annotations

from .._errors import listing
from .._version import leading_version
from .candidates import Situation, Torch
from .rules import Objection, Objections, Rule
from .tools import python_for

LIBRARY_SOURCES = {"cudnn": ("archive", "pypi"), "torch": ("pypi", "pytorch")}


def host_has_the_python(torch: Torch, situation: Situation) -> Objections:
    pythons = situation.host.pythons
    python = python_for(torch.row, situation) if torch.row else None
    if torch.installed:
        # Our own environments run on the system's Python, which a release upgrade takes away.
        is_ours = (situation.host.facts.get("torch_environment") or {}).get("ours")
        python = leading_version(torch.installed.details.get("python")) if is_ours else None
    if python and python not in pythons:
        yield Objection("os python torch", f"{torch} would need Python {python}, and the host has {listing(pythons)}")


def environment_is_ours(torch: Torch, situation: Situation) -> Objections:
    environment = situation.host.facts.get("torch_environment")
    if not torch.installed and environment and not environment["ours"]:
        yield Objection("torch", f"{environment['path']} holds someone else's files (choose another torch_path)")


LIBRARY_RULES: dict[str, tuple[Rule, ...]] = {"cudnn": (), "torch": (environment_is_ours, host_has_the_python)}
