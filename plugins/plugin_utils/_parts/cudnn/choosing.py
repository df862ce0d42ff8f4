"""Private: which cuDNN is the best, and how a plan and a lock file name it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ..._catalog.tables import NVIDIA
from ..._model.arguments import Pins
from ..._model.plan import CudnnEntry, Plan
from ..._model.spelling import Wish
from ..._model.version import Version
from ..._solver.problem import Choice, Rank
from ..common.candidates import source_rank
from ..common.choosing import Choosing, Cost, chosen, given, wished_source
from ..common.further import Replanning
from ..common.host import Host
from ..common.situation import Situation
from ..common.wishes import Wishes
from ..toolkit.candidates import Toolkit
from .candidates import Cudnn, cudnns
from .facts import cudnn_for
from .further import read_by_toolkit, with_default_toolkits_wish, with_further_cudnn
from .rules import LINUX_RULES, PAIR_RULES, RULES, WINDOWS_RULES, is_listed_for


def _pins(entry: CudnnEntry) -> Pins:
    return given({"cudnn": entry["version"], "cudnn_source": entry.get("wished_source") or entry.get("source")})


def _judged(series: str | None, plan: Plan, situation: Situation) -> CudnnEntry | None:
    """Nothing where that toolkit neither has one nor must."""
    wishes = situation.wishes
    if (wishes.cudnn.demanded or series in read_by_toolkit(wishes.options)) and plan["cudnn"]:
        return plan["cudnn"]
    has = cudnn_for(series, situation.host.facts) if wishes.cudnn.word != "none" else None
    return {"version": has["version"], "source": has.get("source")} if has else None


class CudnnChoosing(Choosing[Cudnn]):
    name = Cudnn.part
    title = "cuDNN"
    subjects = ("cudnn",)
    pinned = ("cudnn", "cudnn_source", "other_cudnn")
    rules, linux_rules, windows_rules, pair_rules = RULES, LINUX_RULES, WINDOWS_RULES, PAIR_RULES
    inside = Toolkit.part
    warns_if_unverified = True

    def wished(self, wishes: Wishes) -> tuple[Wish, ...]:
        return (wishes.cudnn,)

    def with_wished(self, wishes: Wishes, wished: tuple[Wish, ...]) -> Wishes:
        return replace(wishes, cudnn=wished[0])

    def installed_version(self, host: Host) -> Version | None:
        return host.cudnn[0].version if host.cudnn else None

    def candidates(self, situation: Situation, wish: Wish) -> Iterable[Cudnn]:
        return cudnns(situation, wish)

    def rank(self, candidate: Cudnn, wish: Wish, choice: Choice, situation: Situation) -> Rank:
        toolkit = chosen(choice, Toolkit)
        listed = wish.word == "latest" or not toolkit or is_listed_for(candidate, toolkit)
        return (listed, candidate.version[:3], bool(candidate.installed), source_rank(candidate))

    def described(self, plan: Plan, candidates: Sequence[Cudnn], situation: Situation) -> Plan:
        cudnn = candidates[0]
        entry: CudnnEntry = {"version": cudnn.version.text, "source": cudnn.source}
        if wished := wished_source(cudnn, situation):
            entry["wished_source"] = wished["wished_source"]
        if cudnn.row and cudnn.source == "archive" and not (cudnn.installed or situation.wishes.libraries.own_cudnn):
            entry["url"] = f"{NVIDIA}/compute/{cudnn.row.archive}"
            entry["checksum"] = f"sha256:{cudnn.row.sha256}" if cudnn.row.sha256 else None
        return {**plan, "cudnn": entry}

    def is_in(self, plan: Plan, candidate: Cudnn) -> bool:
        entry = plan["cudnn"]
        return entry is not None and (entry["version"], entry["source"]) == (candidate.version.text, candidate.source)

    def pins(self, plan: Plan) -> Pins:
        return _pins(plan["cudnn"]) if plan["cudnn"] else {"cudnn": "none"}

    def further_pins(self, plan: Plan) -> dict[str, dict[str, Pins]]:
        return {"other_cudnn": {entry["toolkit"]: _pins(entry) for entry in plan.get("other_cudnn", ())}}

    def revised(self, plan: Plan, run: Replanning) -> Plan:
        return with_default_toolkits_wish(plan, run)

    def with_further(self, plan: Plan, main: Plan, run: Replanning) -> Plan:
        return with_further_cudnn(plan, main, run)

    def as_found(self, plan: Plan, situation: Situation) -> Plan:
        return {
            **plan,
            "cudnn": _judged(plan["toolkits"][0]["series"] if plan["toolkits"] else None, plan, situation),
            "other_cudnn": [one for one in plan.get("other_cudnn", ()) if _judged(one["toolkit"], plan, situation)],
        }

    def adjustable(self, wishes: Wishes, subjects: Collection[str]) -> dict[str, Cost]:
        return {} if wishes.libraries.own_cudnn else super().adjustable(wishes, subjects)

    def nearest_to(self, wish: Wish, host: Host) -> Version | None:
        return wish.version
