"""Private: what the roles can install on a real Windows host."""

from __future__ import annotations

from ..._catalog.windows import python_release
from ..._model.errors import listing
from ..._solver.candidates import Candidate, Driver, Situation, Toolkit, Torch
from ..._solver.rules import Objection, Objections, Rule
from ..._solver.tools import python_for
from ..toolkit.msvc import installable_msvc, installed_msvc, toolset_name
from .windows_host import details
from .windows_options import read_build_tools

SOURCES = {
    "driver": ("local_installer",),
    "toolkit": ("local_installer",),
    "cudnn": ("archive",),
    "torch": ("pytorch", "conda"),
}
TOO_OLD = ("7", "8.1", "2012")


def roles_install_it(candidate: Candidate, situation: Situation) -> Objections:
    part, host = type(candidate).__name__.lower(), situation.host
    if candidate.installed:
        return
    if host.facts.get("arch", "x86_64") != "x86_64" or (host.os_name or "").split()[-1] in TOO_OLD:
        message = "the roles install only on x86_64 Windows from 10 and Server 2016"
        yield Objection(f"os {part}", message, topic="system")
    elif candidate.offered and candidate.source not in SOURCES[part]:
        message = f"on Windows the roles install a {part} only from {listing(SOURCES[part], 'or')}"
        yield Objection(f"source {part}", message)


def driver_has_an_installer(driver: Driver, situation: Situation) -> Objections:
    if driver.installed:
        return
    if driver.exact is None:
        yield Objection("os driver", f"no Windows build of {driver} is known (name its full version)", topic="build")
    if situation.host.facts.get("gpus") == []:
        yield Objection("gpu driver", "NVIDIA's Windows installer refuses a host that has no card", topic="card")


def toolkit_has_an_installer(toolkit: Toolkit, situation: Situation) -> Objections:
    if not toolkit.installed and toolkit.offered and (toolkit.version, "windows") not in situation.catalog.installers:
        yield Objection("os toolkit", f"no Windows installer of {toolkit} is known (add it to gpu_catalog.installers)")


def host_has_the_msvc(toolkit: Toolkit, situation: Situation) -> Objections:
    policy = read_build_tools(situation.wishes.options)
    if toolkit.installed or not toolkit.row or policy == "ignore" or installed_msvc(toolkit.row, situation):
        return
    tools = installable_msvc(toolkit.row, situation)
    has = listing(f"14.{number - 1900}" for number in sorted(set(situation.host.msvc))) or "none"
    if tools is None:
        message = f"no Build Tools that suit {toolkit} can be installed, and of MSVC the host has {has}"
        yield Objection("toolkit compiler", message, topic="msvc")
    elif policy == "check":
        message = (
            f"{toolkit} needs an MSVC such as {toolset_name(tools)}, and the host has {has} "
            "(set cuda_toolkit_build_tools to install, or to ignore)"
        )
        yield Objection("toolkit compiler", message, topic="msvc")


def environment_is_ours(torch: Torch, situation: Situation) -> Objections:
    environment = situation.host.facts.get("torch_environment")
    if not torch.installed and environment and not environment["ours"]:
        yield Objection("torch", f"{environment['path']} holds someone else's files (choose another torch_path)")


def host_has_the_tool(torch: Torch, situation: Situation) -> Objections:
    host, python = situation.host, python_for(torch.row, situation) if torch.row else None
    if torch.installed or not python:
        return
    if torch.source == "conda":
        if details(host) and not details(host)["conda"]:
            yield Objection("source torch", "the host has no conda for all users (install Miniforge)", topic="conda")
    elif python not in host.pythons and not python_release(python):
        yield Objection("os python torch", f"no Windows installer of Python {python} is known", topic="python")


WINDOWS_RULES: dict[str, tuple[Rule, ...]] = {
    "driver": (roles_install_it, driver_has_an_installer),
    "toolkit": (roles_install_it, toolkit_has_an_installer, host_has_the_msvc),
    "cudnn": (roles_install_it,),
    "torch": (roles_install_it, environment_is_ours, host_has_the_tool),
}
