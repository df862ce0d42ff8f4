"""Private: which of a host's cards NVIDIA has stopped, or is stopping, to support."""

from __future__ import annotations

import contextlib

from .._catalog.cards import identify
from .._catalog.tables import load_catalog
from .._model.errors import InputError
from .._model.facts import Facts
from .._model.record import AgeingCard
from .._model.spelling import read_list
from .._parts.common.column import as_list
from .summary import card_name


def ageing_cards(facts: Facts | None, site_rows: object) -> list[AgeingCard]:
    """A card or a row that cannot be read has already failed the host's plan, with a message."""
    listed = (facts or {}).get("gpus")
    cards: dict[str, AgeingCard] = {}
    for gpu in read_list(listed) if isinstance(listed, str) else as_list(listed):
        with contextlib.suppress(InputError):
            catalog = load_catalog(site_rows)
            chip = identify(gpu, catalog).chip
            if chip.last_driver:
                branch = catalog.branch(chip.last_driver, windows_numbering=False)
                cards[card_name(gpu)] = {
                    "name": card_name(gpu),
                    "architecture": chip.architecture,
                    "last_driver": chip.last_driver.text,
                    "maintained": bool(branch and branch.supported),
                }
    return list(cards.values())
