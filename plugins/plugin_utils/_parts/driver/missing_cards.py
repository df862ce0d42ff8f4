"""Private: compares the cards that a host shows with those that it has had. The same code serves Linux and Windows."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from ....module_utils._driver.observed import KnownCard, KnownCards
from ..._model.errors import InputError, listing
from ..._model.facts import Facts, Gpu, Managed
from ..._model.finding import Finding
from ..._model.spelling import read_list
from .finding_kinds import CARD_MISSING

FORMAT = 1
VARIABLE = "gpu_removed_cards"
HELD = "Nothing is changed while a card is missing: no software mends that."


def known_cards(gpus: Iterable[Gpu | KnownCard], removed: Iterable[str] = ()) -> KnownCards:
    cards = [
        KnownCard(address=gpu.get("address"), pci_id=gpu.get("pci_id"), name=gpu.get("name"), uuid=gpu.get("uuid"))
        for gpu in gpus
    ]
    return KnownCards(format=FORMAT, cards=sorted(cards, key=lambda card: card["address"] or ""), removed=list(removed))


def _identities(card: KnownCard) -> tuple[object, ...]:
    """The surest first. Only a driver tells the UUID, and a new slot or a cloud's restart changes the rest."""
    model = card["pci_id"] or card["name"] or "any"
    return card["uuid"], (card["address"], model), model


def _compare(before: Sequence[KnownCard], now: Sequence[KnownCard]) -> tuple[list[KnownCard], list[KnownCard]]:
    """The cards of `now`, with the UUIDs that were known of them, and those of `before` that have no match."""
    gone, unmatched, matched = list(before), list(now), []
    for rank in range(3):
        for card in list(unmatched):
            identity = _identities(card)[rank]
            if same := next((old for old in gone if identity and _identities(old)[rank] == identity), None):
                gone.remove(same)
                unmatched.remove(card)
                is_in_place = card["address"] == same["address"]
                matched.append(same if is_in_place and not card["uuid"] else card)
    return [*matched, *unmatched], gone


def _recall(on_host: KnownCards | None, others: Iterable[KnownCards | None]) -> KnownCards:
    """A report may have seen a card that site.yml has not. One from before a removal was accepted is out of date."""
    known, *rest = [one for one in (on_host, *others) if one] or [known_cards(())]
    for other in (one for one in rest if one["removed"] == known["removed"]):
        cards, only_there = _compare(known_cards(other["cards"])["cards"], known_cards(known["cards"])["cards"])
        known = known_cards([*cards, *only_there], known["removed"])
    return known_cards(known["cards"], known["removed"])


def _labels(card: KnownCard, removed: Sequence[str]) -> list[str]:
    """A card or a slot that is lost a second time has a new label, so a line left in the inventory hides nothing."""
    names = [name for name in (card["uuid"], card["address"]) if name] or [card["pci_id"] or card["name"] or "card"]
    times = [sum(label.partition("#")[0] == name for label in removed) for name in names]
    return [f"{name}#{count + 1}" if count else name for name, count in zip(names, times, strict=True)]


def read_removed_cards(value: object) -> list[str]:
    labels = read_list(re.sub(r"""[]["']""", "", value) if isinstance(value, str) else value)
    for label in labels:
        if not isinstance(label, str) or re.fullmatch(r"[\d.]+", label):
            raise InputError(
                f"{VARIABLE} has {label!r}, but must list cards by UUID or address, as the host's message gives them. "
                'Quote an address, or YAML reads it as a number: ["0000:02:00.0"].'
            )
    return [str(label).strip() for label in labels]


def _finding(missing: Sequence[KnownCard], labels: Sequence[str], shown: int) -> Finding:
    names = listing(
        " at ".join(filter(None, [card["name"] or card["pci_id"] or "a card", card["address"]])) for card in missing
    )
    had = shown + len(missing)
    message = f"The host has lost {names}: it shows {shown} of {had} {'card' if had == 1 else 'cards'}."
    fix = (
        "Power-cycle it, and check the card's power and seating. If the card was taken out, set for this host "
        f"{VARIABLE}: {json.dumps(list(labels))}"
    )
    return CARD_MISSING.found(message, fix, listing(card["uuid"] for card in missing if card["uuid"]))


def with_missing_cards(facts: Facts, earlier: Iterable[KnownCards | None], accepted: Sequence[str]) -> Facts:
    """Adds the finding, all cards that are known now, and what site.yml is to leave on the host."""
    known = _recall(facts["managed"]["noted_cards"], earlier)
    present, gone = _compare(known["cards"], known_cards(facts["gpus"])["cards"])
    given = {label.lower() for label in accepted}
    missing, wanted, removed = [], [], list(known["removed"])
    for card in gone:
        labels = _labels(card, removed)
        if given.intersection(map(str.lower, labels)):
            removed += labels
        else:
            missing.append(card)
            wanted.append(labels[0])
    # The line must go on accepting what it accepts now.
    in_use = [label for label in accepted if label.lower() in map(str.lower, removed[len(known["removed"]) :])]
    findings = [_finding(missing, [*in_use, *wanted], len(present))] if missing else []
    managed: Managed = {
        **facts["managed"],
        "known_cards": known_cards([*present, *gone], known["removed"]),
        "cards_to_note": known_cards([*present, *missing], removed),
    }
    return {**facts, "managed": managed, "findings": [*findings, *facts["findings"]]}


def tell_missing(facts: object) -> str | None:
    findings = facts.get("findings", ()) if isinstance(facts, Mapping) and "managed" in facts else ()
    return next((f"{one['message']} {one['fix']}" for one in findings if one["id"] == CARD_MISSING.id), None)
