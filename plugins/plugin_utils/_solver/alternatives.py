"""Private: the nearest wishes that work, when the given ones clash."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._model.spelling import AUTO, Wish
from .candidates import Situation, as_wish
from .choose import Choice, Chooser
from .conflicts import PARTS, Clash
from .problem import Problem
from .tools import gcc_for, msvc_for, python_for
from .wishes import Wishes

VERSIONED = ("torch", "cudnn", "toolkit", "driver")
MAX_ALTERNATIVES = 3

Arguments = dict[str, Any]


def _given(wishes: Wishes, parts: Collection[str]) -> list[str]:
    """The arguments for these parts that the user set, the cheapest to change first."""
    versions = {"torch": wishes.torch, "cudnn": wishes.cudnn, "toolkit": wishes.toolkits[0], "driver": wishes.driver}
    in_clash = [part for part in VERSIONED if part in parts]
    if "kernel_module" in parts and "driver" not in in_clash:
        in_clash.append("driver")
    is_set = {
        "python": "python" in parts and wishes.python != AUTO,
        "gcc": "compiler" in parts and wishes.gcc != AUTO,
        "msvc": "compiler" in parts and wishes.msvc is not None,
        "kernel_module": "kernel_module" in parts and wishes.kernel_module != "auto",
        **{f"{part}_source": wishes.sources[part] != "auto" for part in in_clash},
        **{part: versions[part].word not in ("auto", "none") for part in in_clash},
        "torch_extensions": wishes.torch_extensions and bool({"torch", "toolkit"} & set(parts)),
    }
    fixed = ("cudnn", "cudnn_source") if wishes.libraries.own_cudnn else ()
    return [name for name, given in is_set.items() if given and name not in fixed]


def _near(wish: Wish, installed: Any) -> Wish:
    return Wish("near", wish.version or (installed.version if installed and not wish.demanded else None), wish.cuda)


def _relaxed(situation: Situation, names: Sequence[str]) -> Wishes:
    host, wishes = situation.host, situation.wishes
    loose: dict[str, Any] = {
        "driver": _near(wishes.driver, host.driver),
        "cudnn": _near(wishes.cudnn, None),
        "torch": _near(wishes.torch, host.torch),
        "kernel_module": "auto",
        "gcc": AUTO,
        "msvc": None,
        "python": AUTO,
        "torch_extensions": False,
    }
    toolkits = tuple(_near(wish, None) for wish in wishes.toolkits) if "toolkit" in names else wishes.toolkits
    sources = {part: "auto" if f"{part}_source" in names else source for part, source in wishes.sources.items()}
    return replace(wishes, toolkits=toolkits, sources=sources, **{name: loose[name] for name in names if name in loose})


def _value(name: str, choice: Choice, situation: Situation) -> Any:
    part = {"kernel_module": "driver", "gcc": "toolkit", "msvc": "toolkit", "python": "torch"}.get(
        name, name.split("_")[0]
    )
    chosen: list[Any] = [candidate for slot, candidate in choice.items() if slot.part == part]
    if name == "torch_extensions":
        return False
    if not chosen or not chosen[0].row:
        return "auto"
    if name == part:
        spellings = list(dict.fromkeys(map(as_wish, chosen)))
        return spellings if len(spellings) > 1 else spellings[0]
    if name == "kernel_module":
        return chosen[0].module or "auto"
    tool: Callable[[Any, Situation], object] | None = {"gcc": gcc_for, "msvc": msvc_for, "python": python_for}.get(name)  # type: ignore[assignment]
    values = {str((tool(one.row, situation) if tool else one.source) or "auto") for one in chosen}
    return values.pop() if len(values) == 1 and not chosen[0].installed else "auto"


def _nearest(situation: Situation, names: Sequence[str], unselected: Collection[str]) -> Arguments | None:
    """A part that the host cannot have in any version is left out."""
    problem = Problem(situation._replace(wishes=_relaxed(situation, names)), unselected)
    allowed = {slot: problem.allowed(slot) for slot in problem.slots if slot.required}
    hopeless = [slot.part for slot in allowed if not allowed[slot] and slot.part != "driver" and slot.part in names]
    problem.slots = [slot for slot in allowed if slot.part not in hopeless]
    choice = Chooser(problem, allowed).choose()
    if choice is None:
        return None
    return {name: "none" if name in hopeless else _value(name, choice, problem.situation) for name in names}


def _attempts(problem: Problem, clashes: Sequence[Clash], unselected: Collection[str]) -> Iterator[Arguments]:
    """One wish at a time; failing that, all that clash; failing that, all that were made."""
    situation = problem.situation
    given = [_given(situation.wishes, clash.parts) for clash in clashes]
    clashing = list(dict.fromkeys(name for names in given for name in names))
    singles = [[name] for name in clashing if all(name in names for names in given)]
    rounds = [singles, [clashing], [_given(situation.wishes, PARTS)]] if all(given) else []
    tried: list[set[str]] = []
    for round_ in rounds:
        new = [names for names in round_ if set(names) not in tried]
        tried += map(set, new)
        found = [attempt for names in new if (attempt := _nearest(situation, names, unselected))]
        yield from found
        if found:
            return


def find_alternatives(
    problem: Problem, clashes: Sequence[Clash], unselected: Collection[str], solves: Callable[[Mapping[str, Any]], bool]
) -> list[Arguments]:
    """`solves` tries one as the user would type it, so none is offered on the strength of the relaxed search alone."""
    found: list[Arguments] = []
    for attempt in _attempts(problem, clashes, unselected):
        if attempt not in found and solves(attempt):
            found.append(attempt)
        if len(found) == MAX_ALTERNATIVES:
            break
    return found
