"""Private: which cuDNN and torch the roles can install on a real host."""

from __future__ import annotations

from ...module_utils._environments.conda import PYTHONS
from .._model.errors import InputError, listing
from .._model.version import leading_version
from .candidates import Situation, Torch
from .rules import Objection, Objections, Rule, code_runs_on
from .tools import adopted_python, python_for

LIBRARY_SOURCES = {
    "cudnn": ("archive", "pypi", "package"),
    "torch": ("pypi", "pytorch", "conda", "wheelhouse", "build"),
}


def its_python_is_still_there(torch: Torch, situation: Situation) -> Objections:
    """An environment may run on the system's Python, which a release upgrade takes away."""
    environment, pythons = situation.host.facts.get("torch_environment") or {}, situation.host.pythons
    python = leading_version(torch.installed.details.get("python")) if torch.installed else None
    has_its_own = environment.get("kind") == "conda" or (environment.get("python_home") or "").startswith(PYTHONS)
    if environment.get("ours") and not (environment.get("adopted") or has_its_own) and python and python not in pythons:
        yield Objection("os python torch", f"{torch} would need Python {python}, and the host has {listing(pythons)}")


def environment_can_take_it(torch: Torch, situation: Situation) -> Objections:
    environment = situation.host.facts.get("torch_environment")
    if torch.installed or not environment:
        return
    path, python = environment["path"], adopted_python(situation)
    if not environment["ours"] and not python:
        yield Objection("torch", f"{path} holds someone else's files (choose another torch_path)")
    elif python and torch.row and not python_for(torch.row, situation):
        yield Objection("torch", f"{path} keeps its Python {python} (choose another torch_path for another)")
    elif python and torch.source == "conda" and environment["kind"] != "conda":
        yield Objection("source torch", f"{path} is a venv, which takes no conda packages")


def recorded_code_runs_on_cards(torch: Torch, situation: Situation) -> Objections:
    """A build from conda or from source has its own list of cards, and a card may have been changed since."""
    flags = torch.installed.details.get("architectures") if torch.installed and not torch.row else None
    if not flags or not torch.cuda or any(flag.startswith("compute_") for flag in flags):
        return
    digits = [flag.removeprefix("sm_").rstrip("af") for flag in flags]
    targets = [target for number in digits if (target := leading_version(f"{number[:-1]}.{number[-1:]}"))]
    for card in situation.host.cards:
        if not any(code_runs_on(target, card, torch.cuda) for target in targets):
            yield Objection("gpu torch", f"the installed {torch} has no code for {card}", topic=card.name)


def wheelhouse_has_it(torch: Torch, situation: Situation) -> Objections:
    libraries = situation.wishes.libraries
    if torch.installed or torch.source != "wheelhouse" or not torch.row:
        return
    if not libraries.wheelhouse:
        raise InputError("torch_source is wheelhouse, and torch_wheelhouse is not set. Name the folder of wheels.")
    if libraries.wheels is not None and not any(wheel.is_build_of(torch.row) for wheel in libraries.wheels):
        held = listing(sorted({f"{wheel.version}+{wheel.label}".rstrip("+") for wheel in libraries.wheels}))
        what = f"only torch {held}" if held else "no release of torch for Linux, on the controller or on the host"
        yield Objection("source torch", f"{libraries.wheelhouse} has {what}")


LIBRARY_RULES: dict[str, tuple[Rule, ...]] = {
    "cudnn": (),
    "torch": (environment_can_take_it, its_python_is_still_there, recorded_code_runs_on_cards, wheelhouse_has_it),
}
