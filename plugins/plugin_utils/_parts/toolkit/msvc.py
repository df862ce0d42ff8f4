"""Private: which of a host's MSVC toolsets nvcc takes, and which Build Tools would bring one."""

from __future__ import annotations

from ....module_utils._host.observed import Compiler
from ..._catalog.rows import ToolkitRow
from ..._catalog.windows import BuildTools, build_tools
from ..._model.version import version
from ..common.host import msc_number
from ..common.situation import Situation
from .compilers import msvc_fits

# The toolset that this channel brings keeps moving, so it is installed only where it was asked for.
MOVING_CHANNEL = "18/stable"


def _suits(row: ToolkitRow | None, number: int, situation: Situation) -> bool:
    wished = situation.wishes.msvc
    return (not wished or number in wished) and (row is None or msvc_fits(row, number, situation))


def installed_msvc(row: ToolkitRow | None, situation: Situation) -> Compiler | None:
    """Its entry in the facts."""
    entries = [one for one in situation.host.facts.get("compilers") or () if one.get("name") == "msvc"]
    fitting = [one for one in entries if _suits(row, msc_number(version(str(one["version"]))), situation)]
    return max(fitting, key=lambda one: version(str(one["version"])), default=None)


def installable_msvc(row: ToolkitRow, situation: Situation) -> BuildTools | None:
    fitting = [tools for tools in build_tools() if _suits(row, tools.msvc, situation)]
    return max(fitting, key=lambda tools: (tools.channel != MOVING_CHANNEL, tools.msvc), default=None)


def planned_toolset(row: ToolkitRow, situation: Situation) -> str | None:
    """The one that a real host has, or would get."""
    if installed := installed_msvc(row, situation):
        return version(str(installed["version"])).series.text
    tools = installable_msvc(row, situation)
    return toolset_name(tools) if tools and tools.channel != MOVING_CHANNEL else None


def toolset_name(tools: BuildTools) -> str:
    return "14.5x" if tools.channel == MOVING_CHANNEL else f"14.{tools.msvc - 1900}"
