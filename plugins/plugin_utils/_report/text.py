"""Private: keeps text from hosts and users harmless where people read it, and orders it as they do."""

from __future__ import annotations

import re
import unicodedata

# Persian and the Indic scripts are spelt with these.
JOINERS = "\u200c\u200d"


def printable(text: str, keep: str = "") -> str:
    """Text must not move the cursor, or change the colour or the direction of what follows."""
    if text.isprintable():
        return text
    return "".join(
        "?" if unicodedata.category(letter)[0] == "C" and letter not in JOINERS + keep else letter
        for letter in text.expandtabs()
    )


def natural(text: str) -> list[int | str]:
    """node2 comes before node10, and 2.9 before 2.10."""
    pieces = re.split("([0-9]{1,18})", text.casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]
