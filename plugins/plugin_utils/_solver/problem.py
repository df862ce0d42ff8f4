"""Private: a host's parts as slots, each with its candidates and all that speaks against them, wishes included."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from .._model.spelling import Wish
from .._model.version import Version
from .candidates import Candidate, Driver, Situation, Toolkit, Torch, drivers, toolkits
from .installable import reach_rules
from .library_candidates import cudnns, torches
from .pair_rules import PAIR_RULES
from .rules import RULES, Objection
from .whole_run import WholeRun, is_in

WISH = "wish"
CANDIDATES: dict[str, Callable[[Situation, Wish], Iterator[Candidate]]] = {
    "driver": drivers,
    "toolkit": toolkits,
    "cudnn": cudnns,
    "torch": torches,
}
# Both install NVIDIA's own packages, and nothing on the host tells which of them did.
SAME_PACKAGES = {"local_installer": "nvidia"}


@dataclass(eq=False)
class Slot:
    """`role` is the part, or `extra` for a toolkit after the first. A slot that is not required may stay empty.

    In a run of only some roles, `foreseen` has the candidates that a run of all would take.
    """

    part: str
    role: str
    wish: Wish
    required: bool
    candidates: list[Candidate] = field(default_factory=list)
    foreseen: list[Candidate] | None = None

    @property
    def managed(self) -> bool:
        return self.wish.word not in ("none", "keep")


def _named(rule: Callable[..., object], objection: Objection) -> Objection:
    return Objection(objection.parts, objection.message, objection.certain, f"{rule.__name__} {objection.topic}")


@functools.lru_cache(maxsize=64)
def is_prerelease(candidate: Candidate) -> bool:
    return bool(candidate.installed and candidate.installed.details.get("prerelease"))


def _unwished(part: str, asker: str, wish: Wish) -> Objection:
    return Objection(part, f"{asker} asks for {wish}", topic=f"{WISH} {part} {wish}")


class Problem:
    def __init__(self, situation: Situation, unselected: Collection[str] = (), whole: WholeRun | None = None) -> None:
        """An unselected part is kept where it suits the host, and else ignored: it must not block the selected ones."""
        self.situation, self.unselected = situation, unselected
        wishes = situation.wishes
        wanted = [("driver", "driver", wishes.driver), ("torch", "torch", wishes.torch)]
        wanted += [("toolkit", "extra" if place else "toolkit", wish) for place, wish in enumerate(wishes.toolkits)]
        wanted += [("cudnn", "cudnn", wishes.cudnn)]
        self.slots = [
            slot
            for part, role, wish in wanted
            if (slot := self._slot(part, role, wish, part in unselected and wish.word != "none"))
        ]
        for slot in self.slots:
            if whole is not None and slot.managed:
                slot.foreseen = [candidate for candidate in slot.candidates if is_in(whole, candidate)]

    @property
    def has_toolkit_apart(self) -> bool:
        """Whether cuDNN has a toolkit to go into that is none of the slots."""
        return False

    def _slot(self, part: str, role: str, wish: Wish, unselected: bool) -> Slot | None:
        host, wishes = self.situation.host, self.situation.wishes
        if part == "driver" and (host.wsl or host.embedded):
            wish, unselected = Wish("none"), False
        listed, wish = wish, Wish("keep") if unselected else wish
        if wish.word in ("none", "keep"):
            installed = {"driver": host.driver, "toolkit": host.toolkits, "cudnn": host.cudnn, "torch": host.torch}[
                part
            ]
            if not installed or (wish.word == "none" and part != "driver"):
                return None
        slot = Slot(part, role, wish, True, list(CANDIDATES[part](self.situation, wish)))
        if unselected and role == "extra":
            slot.candidates = [one for one in slot.candidates if one.installed and listed.accepts(one.version)]
        if wish.word == "auto":
            slot.required = part == "driver" or (wishes.torch_extensions and part in ("toolkit", "torch"))
        if unselected and not self.allowed(slot):
            if part != "driver":
                return None
            slot.wish = Wish("none")
        return slot

    def slot(self, role: str) -> Slot | None:
        return next((slot for slot in self.slots if slot.role == role), None)

    def wish_objections(self, slot: Slot, candidate: Candidate) -> Iterator[Objection]:
        wishes, part = self.situation.wishes, slot.part
        if not slot.managed:
            if not candidate.installed:
                yield Objection(part, f"{slot.candidates[0]} is to stay", topic=f"{WISH} {part}")
            return
        if not slot.wish.accepts(
            self._number(slot, candidate), candidate.cuda if isinstance(candidate, Torch) else None
        ) or (is_prerelease(candidate) and slot.wish.version == candidate.version and part not in wishes.origins):
            yield _unwished(part, wishes.asker(part), slot.wish)
        if (
            isinstance(candidate, Driver)
            and candidate.module
            and wishes.kernel_module not in ("auto", candidate.module)
        ):
            message = f"{wishes.asker('kernel_module')} asks for {wishes.kernel_module}"
            yield Objection("kernel_module", message, topic=f"{WISH} kernel_module")
        source = wishes.sources[part]
        if source != "auto" and self._from_elsewhere(candidate, source):
            message = f"{wishes.asker(f'{part}_source')} asks for {source}"
            yield Objection(f"source {part}", message, topic=f"{WISH} {part}_source")

    @staticmethod
    def _number(slot: Slot, candidate: Candidate) -> Version:
        """Windows calls a driver of branch 450 451.82."""
        if isinstance(candidate, Driver) and slot.wish.version == candidate.row.branch:
            return candidate.row.branch
        return candidate.version

    @staticmethod
    def _from_elsewhere(candidate: Candidate, source: str) -> bool:
        if not candidate.installed:
            return candidate.source != source
        if candidate.source is None or not isinstance(candidate, Driver | Toolkit):
            return False
        return SAME_PACKAGES.get(candidate.source, candidate.source) != SAME_PACKAGES.get(source, source)

    def rule_objections(self, slot: Slot, candidate: Candidate) -> Iterator[Objection]:
        if slot.wish.word == "none":
            return
        for rule in (*RULES[slot.part], *reach_rules(slot.part, self.situation)):
            for objection in rule(candidate, self.situation):
                yield _named(rule, objection)

    def binds(self, slot: Slot, candidate: Candidate, objection: Objection) -> bool:
        """A doubt keeps us from choosing a candidate freely, but it never fails a host or ousts what is installed."""
        chosen_freely = not slot.required or slot.wish.word == "near"
        return objection.certain or (chosen_freely and not candidate.installed)

    def objections(self, slot: Slot, candidate: Candidate) -> Iterator[Objection]:
        yield from self.wish_objections(slot, candidate)
        for objection in self.rule_objections(slot, candidate):
            if self.binds(slot, candidate, objection):
                yield objection

    def doubts(self, slot: Slot, candidate: Candidate) -> list[Objection]:
        return [objection for objection in self.rule_objections(slot, candidate) if not objection.certain]

    def allowed(self, slot: Slot) -> list[Candidate]:
        return [candidate for candidate in slot.candidates if next(self.objections(slot, candidate), None) is None]

    def pair_objections(self, one: Slot, first: Candidate, other: Slot, second: Candidate) -> Iterator[Objection]:
        if (other.role, one.role) in PAIR_RULES:
            one, first, other, second = other, second, one, first
        for rule in PAIR_RULES.get((one.role, other.role), ()):
            for objection in rule(first, second, self.situation):
                yield _named(rule, objection)
