"""Private: a plain reason for each choice, and the warnings that go with it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._model.errors import listing
from .candidates import ASSUMED, Candidate, Cudnn, Driver, Toolkit, Torch
from .choose import Choice, is_verified
from .conflicts import Analysis
from .pair_rules import is_older, paired_driver
from .problem import Problem, Slot
from .rules import Objection, cuda_span, target_for

TITLES = {"driver": "The driver", "toolkit": "The CUDA toolkit", "cudnn": "cuDNN", "torch": "torch"}
# What nvcc 11 and 12 compile for when no -arch is given.
DEFAULT_TARGET = (5, 2)


def sentence(text: str) -> str:
    """Names that start in lower case (torch, cuDNN, variables) stay as they are."""
    keeps_case = text.startswith(("torch", "cuDNN", "nvcc")) or "_" in text.split()[0]
    return (text if keeps_case else text[0].upper() + text[1:]) + "."


def chosen(choice: Choice, role: str) -> Any:
    return next((candidate for slot, candidate in choice.items() if slot.role == role), None)


def _release(candidate: Candidate) -> tuple[int, ...]:
    return candidate.row.branch if isinstance(candidate, Driver) else candidate.version[:2]


def _against(problem: Problem, choice: Choice, slot: Slot, candidate: Candidate) -> list[Objection]:
    found = list(problem.objections(slot, candidate))
    for other, second in choice.items():
        if other.part != "cudnn" or other.required:
            found += problem.pair_objections(slot, candidate, other, second)
    return found


def _why_not_newer(problem: Problem, choice: Choice, slot: Slot) -> str | None:
    """What speaks against the next release up, told for its build that comes nearest to fitting."""
    newer = [one for one in slot.candidates if not one.installed and _release(one) > _release(choice[slot])]
    if not newer:
        return None
    following = min(map(_release, newer))
    nearest = [one for one in newer if _release(one) == following and not any(problem.wish_objections(slot, one))]
    cases = [_against(problem, choice, slot, one) for one in [one for one in nearest if one.offered] or nearest]
    best = min(cases, key=lambda objections: (sum(one.certain for one in objections), len(objections)), default=[])
    return best[0].message if best else None


def _reason(problem: Problem, choice: Choice, slot: Slot) -> str:
    candidate, word = choice[slot], slot.wish.word
    if candidate.installed:
        return f"{candidate} is installed and {'stays' if word != 'none' else 'not managed'}"
    if word == "named":
        return f"{candidate} is what {problem.situation.wishes.asker(slot.part)} asks for, and fits"
    if candidate in (slot.foreseen or ()):
        return f"{candidate} is what a run of all roles would choose"
    torch = chosen(choice, "torch")
    if isinstance(candidate, Toolkit) and word == "auto" and torch and torch.cuda == candidate.cuda:
        spans = [cuda_span(card, problem.situation.catalog) for card in problem.situation.host.cards[:1]]
        return "; ".join([f"{candidate} is the CUDA that {torch} was built with", *spans])
    if obstacle := _why_not_newer(problem, choice, slot):
        return f"{candidate} is the newest that fits: {obstacle}"
    if isinstance(candidate, Driver) and word == "auto":
        kind = {"lts": "long-term"}.get(candidate.row.kind, candidate.row.kind)
        return f"{candidate} is the best {kind} branch that fits, from the source {candidate.source}"
    if isinstance(candidate, Toolkit) and torch and torch.cuda:
        return f"{candidate} is the best fit beside {torch}"
    return f"{candidate} is the newest {'verified release ' * (not isinstance(candidate, Driver))}that fits"


def reasons(problem: Problem, choice: Choice) -> list[str]:
    order = ("driver", "toolkit", "cudnn", "torch")
    told = [_reason(problem, choice, slot) for slot in sorted(choice, key=lambda slot: order.index(slot.part))]
    driver, host = chosen(choice, "driver"), problem.situation.host
    if driver and not driver.installed and driver.module:
        forcing = [card for card in host.cards if card.chip.modules == (driver.module,)]
        why = f"{forcing[0]} runs on no other" if forcing else f"it is the usual one for branch {driver.row.branch}"
        if problem.situation.wishes.kernel_module != "auto":
            why = f"{problem.situation.wishes.asker('kernel_module')} asks for it"
        told.insert(1, f"the kernel module is {driver.module}: {why}")
    if host.wsl or host.embedded:
        told.insert(0, f"the driver belongs to {'Windows' if host.wsl else 'JetPack'} and is left alone")
    return [sentence(text) for text in told]


def _left_out(problem: Problem, choice: Choice, slot: Slot) -> str:
    if slot.part == "cudnn" and not chosen(choice, "toolkit"):
        return "cuDNN is left out: the plan has no toolkit to add it to"
    domains = {slot: slot.candidates, **{other: [candidate] for other, candidate in choice.items()}}
    clashes = Analysis(problem, domains, settled=list(choice)).clashes(most=1)
    why = f"no release fits; for one, {clashes[0]}" if clashes else "none goes with the other parts"
    host = problem.situation.host
    if slot.part == "torch" and host.cards and host.cards[0].capability < (3, 7):
        builds = [row for row in problem.situation.catalog.torch if "build" in row.sources]
        if any(
            target_for(host.cards[0], problem.situation.catalog.series[row.cuda].targets, row.cuda) for row in builds
        ):
            why += "; such a card needs a source build (torch_source: build)"
    return f"{TITLES[slot.part]} is left out: {why}"


def _card_warnings(problem: Problem, toolkit: Toolkit | None) -> Iterator[str]:
    for card in problem.situation.host.cards:
        if card.chip.last_driver:
            yield f"{card} is at the end of its support: driver {card.chip.last_driver} is its last"
        target = target_for(card, toolkit.row.targets, toolkit.cuda) if toolkit and toolkit.row else None
        if toolkit and target and (target != card.capability or (target < DEFAULT_TARGET and toolkit.cuda >= (11,))):
            yield f"for the {card.name}, run nvcc {toolkit.cuda} with -arch=sm_{target[0]}{target[1]}"


def _pair_warnings(problem: Problem, choice: Choice) -> Iterator[str]:
    driver, toolkit, torch = (chosen(choice, role) for role in ("driver", "toolkit", "torch"))
    for one in (candidate for candidate in choice.values() if isinstance(candidate, Toolkit)):
        paired = paired_driver(one.cuda, problem.situation)
        if driver and paired and not problem.situation.host.embedded and is_older(driver, paired, problem.situation):
            yield (
                f"{one} runs on {driver} through minor-version compatibility: compile with -arch for the card, "
                f"since PTX needs driver {paired.major}"
            )
    if toolkit and torch and torch.cuda and toolkit.cuda.major != torch.cuda.major:
        yield (
            f"nvcc is CUDA {toolkit.cuda} and {torch} was built with {torch.cuda}: torch works, but its extensions "
            "will not compile (torch_extensions: true demands a match)"
        )


def _row_warnings(problem: Problem, slot: Slot, candidate: Candidate) -> Iterator[str]:
    for doubt in problem.doubts(slot, candidate):
        yield f"{candidate} may not work: {doubt.message}"
    if candidate.installed:
        return
    if candidate.row and ASSUMED in candidate.row.unverified:
        yield f"{candidate} is newer than the catalog: assuming that it needs what the newest known release needs"
    elif isinstance(candidate, Torch | Cudnn) and not is_verified(candidate):
        yield f"what the catalog says of {candidate} is unverified"
    for other in slot.candidates if slot.wish.word == "auto" else ():
        if other.installed and (faults := [one.message for one in problem.objections(slot, other)]):
            yield f"the installed {other} is not kept: {listing(faults)}"


def warnings(problem: Problem, choice: Choice) -> list[str]:
    told = [_left_out(problem, choice, slot) for slot in problem.slots if slot not in choice]
    told += [text for slot, candidate in choice.items() for text in _row_warnings(problem, slot, candidate)]
    told += _pair_warnings(problem, choice)
    told += _card_warnings(problem, chosen(choice, "toolkit"))
    return list(dict.fromkeys(map(sentence, told)))
