"""Private: which torch the roles can install on a real host."""

from __future__ import annotations

from ....module_utils._environments.conda import PYTHONS
from ..._catalog.windows import python_release
from ..._model.errors import InputError, listing
from ..._model.facts import windows_managed
from ..._model.version import leading_version
from ..._solver.problem import Objection, Objections
from ..common.installable import on_linux, on_windows
from ..common.rules import code_runs_on
from ..common.situation import Situation
from .candidates import Torch
from .pythons import adopted_python, python_for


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


def environment_is_ours(torch: Torch, situation: Situation) -> Objections:
    environment = situation.host.facts.get("torch_environment")
    if not torch.installed and environment and not environment["ours"]:
        yield Objection("torch", f"{environment['path']} holds someone else's files (choose another torch_path)")


def host_has_the_tool(torch: Torch, situation: Situation) -> Objections:
    host, python = situation.host, python_for(torch.row, situation) if torch.row else None
    if torch.installed or not python:
        return
    if torch.source == "conda":
        if (managed := windows_managed(host.facts)) and not managed["conda"]:
            yield Objection("source torch", "the host has no conda for all users (install Miniforge)", topic="conda")
    elif python not in host.pythons and not python_release(python):
        yield Objection("os python torch", f"no Windows installer of Python {python} is known", topic="python")


LINUX_RULES = (
    on_linux("pypi", "pytorch", "conda", "wheelhouse", "build"),
    environment_can_take_it,
    its_python_is_still_there,
    recorded_code_runs_on_cards,
    wheelhouse_has_it,
)
WINDOWS_RULES = (on_windows("pytorch", "conda"), environment_is_ours, host_has_the_tool)
