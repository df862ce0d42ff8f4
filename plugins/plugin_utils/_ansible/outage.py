"""Private: how long a run keeps a host from its work, timed by the plans that it makes between the driver's steps.

It lasts from the first step that takes the cards away, once the jobs have ended, to the end of the last step.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict, cast

from .._model.plan import Plan
from .._parts.driver.actions import Action


class Outage(TypedDict):
    """It has begun only once `first_step` is taken. `steps` counts those that were taken when it `ended`."""

    first_step: str
    began: float
    ended: float
    steps: int


def timed(earlier: Outage | None, plan: Plan, done: Sequence[str], now: float) -> Outage | None:
    if earlier and earlier["first_step"] in done:
        return earlier if earlier["steps"] == len(done) else {**earlier, "ended": now, "steps": len(done)}
    action = cast(Action | None, plan["work"].get("nvidia_driver"))
    if action and action.get("disrupts") and action["next"] not in ("warn", "wait"):
        return {"first_step": action["key"], "began": now, "ended": now, "steps": len(done)}
    return None


def seconds_of(outage: Outage | None) -> int | None:
    return round(outage["ended"] - outage["began"]) if outage and outage["ended"] > outage["began"] else None
