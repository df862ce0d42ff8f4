"""Private: which toolkit is the best, why, and how a plan and a lock file name it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from ..._catalog.cards import Card
from ..._model.arguments import Pins
from ..._model.plan import Plan
from ..._model.spelling import AUTO, Wish
from ..._model.version import Version
from ..._solver.problem import Choice, Rank, filling
from ..common.candidates import came_from_elsewhere, source_rank
from ..common.choosing import Choosing, Cost, chosen, given
from ..common.host import Host
from ..common.rules import cuda_span, target_for
from ..common.situation import Situation
from ..common.wishes import Wishes
from ..driver.candidates import Driver
from ..driver.rules import is_older, paired_driver
from .candidates import Toolkit, toolkits
from .compilers import gcc_for, msvc_for
from .entry import exact_version, installed_entry, toolkit_entry
from .installable import LINUX_RULES, WINDOWS_RULES
from .rules import PAIR_RULES, RULES

# What nvcc 11 and 12 compile for when no -arch is given.
DEFAULT_TARGET = (5, 2)
# The toolkit follows the CUDA of this part, where the plan has it.
LEADER = "torch"


def _fit(toolkit: Toolkit, choice: Choice, situation: Situation) -> Rank:
    leader, driver = filling(choice, LEADER), chosen(choice, Driver)
    cuda = leader.built_for if leader else None
    paired = paired_driver(toolkit.cuda, situation)
    return (
        bool(cuda and cuda.major == toolkit.cuda.major),
        all(card.capability in toolkit.row.targets for card in situation.host.cards) if toolkit.row else True,
        cuda == toolkit.cuda,
        not (driver and paired and is_older(driver, paired, situation)),
    )


def _common(values: set[str | None]) -> str | None:
    return values.pop() if len(values) == 1 else None


class ToolkitChoosing(Choosing[Toolkit]):
    name = Toolkit.part
    title = "The CUDA toolkit"
    subjects = ("toolkit", "compiler")
    pinned = ("toolkit", "toolkit_source", "gcc")
    rules, linux_rules, windows_rules, pair_rules = RULES, LINUX_RULES, WINDOWS_RULES, PAIR_RULES

    def wished(self, wishes: Wishes) -> tuple[Wish, ...]:
        return wishes.toolkits

    def with_wished(self, wishes: Wishes, wished: tuple[Wish, ...]) -> Wishes:
        return replace(wishes, toolkits=wished)

    def installed_version(self, host: Host) -> Version | None:
        return host.toolkits[0].version if host.toolkits else None

    def is_required(self, wishes: Wishes) -> bool:
        return wishes.torch_extensions

    def candidates(self, situation: Situation, wish: Wish) -> Iterable[Toolkit]:
        return toolkits(situation, wish)

    def is_from_elsewhere(self, installed: Toolkit, source: str) -> bool:
        return came_from_elsewhere(installed, source)

    def rank(self, candidate: Toolkit, wish: Wish, choice: Choice, situation: Situation) -> Rank:
        """Of two releases in a series, an installed one wins unless it is known to be the older."""
        return (
            () if wish.word == "latest" else _fit(candidate, choice, situation),
            candidate.cuda,
            candidate.source != "runfile" or bool(candidate.installed),
            candidate.version[2:] or (999,),
            bool(candidate.installed),
            source_rank(candidate),
        )

    def described(self, plan: Plan, candidates: Sequence[Toolkit], situation: Situation) -> Plan:
        return {**plan, "toolkits": [toolkit_entry(toolkit, situation) for toolkit in candidates]}

    def is_in(self, plan: Plan, candidate: Toolkit) -> bool:
        marks = (candidate.cuda.text, exact_version(candidate), candidate.source)
        return any((entry["series"], entry["version"], entry["source"]) == marks for entry in plan["toolkits"])

    def pins(self, plan: Plan) -> Pins:
        entries = plan["toolkits"]
        return given(
            {
                "toolkit": [entry["version"] or entry["series"] for entry in entries] or "none",
                "toolkit_source": _common({entry.get("source") for entry in entries}),
                "gcc": _common({entry.get("gcc") for entry in entries}),
                "msvc": _common({entry.get("msvc") for entry in entries}),
            }
        )

    def as_found(self, plan: Plan, situation: Situation) -> Plan:
        wish, entries = situation.wishes.toolkits[0], plan["toolkits"]
        if wish.word != "none" and not wish.demanded:
            installed = [installed_entry(toolkit.details) for toolkit in situation.host.toolkits]
            entries = [one for one in entries if one["series"] in [has["series"] for has in installed]] or installed[:1]
        lacks_settings = any(step["part"] == self.name and step["action"] == "configure" for step in plan["steps"])
        selected = [part for part in plan.get("selected", ()) if part != "env" or not lacks_settings]
        return {**plan, "toolkits": entries, "every_nvcc": wish.word != "none", "selected": selected}

    def overriding_reason(self, candidate: Toolkit, wish: Wish, choice: Choice, situation: Situation) -> str | None:
        leader = filling(choice, LEADER)
        if wish.word != "auto" or not leader or leader.built_for != candidate.cuda:
            return None
        spans = [cuda_span(card, situation.catalog) for card in situation.host.cards[:1]]
        return "; ".join([f"{candidate} is the CUDA that {leader} was built with", *spans])

    def plain_reason(self, candidate: Toolkit, wish: Wish, choice: Choice) -> str:
        if (leader := filling(choice, LEADER)) and leader.built_for:
            return f"{candidate} is the best fit beside {leader}"
        return super().plain_reason(candidate, wish, choice)

    def warnings(self, choice: Choice, situation: Situation) -> Iterator[str]:
        driver = chosen(choice, Driver)
        for one in (candidate for candidate in choice.values() if isinstance(candidate, Toolkit)):
            paired = paired_driver(one.cuda, situation)
            if driver and paired and not situation.host.embedded and is_older(driver, paired, situation):
                yield (
                    f"{one} runs on {driver} through minor-version compatibility: compile with -arch for the card, "
                    f"since PTX needs driver {paired.major}"
                )

    def card_warnings(self, card: Card, choice: Choice) -> Iterator[str]:
        toolkit = chosen(choice, Toolkit)
        target = target_for(card, toolkit.row.targets, toolkit.cuda) if toolkit and toolkit.row else None
        if toolkit and target and (target != card.capability or (target < DEFAULT_TARGET and toolkit.cuda >= (11,))):
            yield f"for the {card.name}, run nvcc {toolkit.cuda} with -arch=sm_{target[0]}{target[1]}"

    def adjustable(self, wishes: Wishes, subjects: Collection[str]) -> dict[str, Cost]:
        names = super().adjustable(wishes, subjects)
        if "compiler" in subjects and wishes.gcc != AUTO:
            names["gcc"] = Cost.TOOL
        if "compiler" in subjects and wishes.msvc is not None:
            names["msvc"] = Cost.TOOL
        return names

    def nearest_to(self, wish: Wish, host: Host) -> Version | None:
        return wish.version

    def relaxed(self, wishes: Wishes, name: str, host: Host) -> Wishes:
        if name == "gcc":
            return replace(wishes, gcc=AUTO)
        return replace(wishes, msvc=None) if name == "msvc" else super().relaxed(wishes, name, host)

    def setting(self, name: str, candidate: Toolkit, situation: Situation) -> object:
        if name in ("gcc", "msvc"):
            return candidate.row and (gcc_for if name == "gcc" else msvc_for)(candidate.row, situation)
        return candidate.source
