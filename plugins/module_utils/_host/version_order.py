"""Private: keys that sort versions as dpkg, rpm and a boot loader do."""

import re
from typing import List, Tuple

Run = Tuple[Tuple[int, ...], int]
Segment = Tuple[int, int, str]

# A tilde alone is no sign: backports end in ~24.04.1 or ~deb12u1. Older rpms have it in the release: 0.1.rc.1.
PRERELEASE = re.compile(r"(?<![a-z])(?:alpha|beta|pre|rc)(?![a-z])", re.I)
TILDE, END, CARET, LETTERS, NUMBER = range(5)


def is_prerelease(version: str) -> bool:
    return bool(PRERELEASE.search(version))


def _split(version: str) -> Tuple[int, str, str]:
    epoch, rest = version.split(":", 1) if re.match(r"[0-9]{1,9}:", version) else ("0", version)
    own, revision = rest.rsplit("-", 1) if "-" in rest else (rest, "")
    return int(epoch), own, revision


def _deb_weight(sign: str) -> int:
    return -1 if sign == "~" else ord(sign) if sign.isalpha() else ord(sign) + 256


def _deb_runs(text: str) -> List[Run]:
    """Each 0 stands for an end, which comes after a tilde and before all else."""
    runs = re.findall(r"(\D*)(\d*)", text or "0")
    return [((*map(_deb_weight, signs), 0), int(digits or 0)) for signs, digits in runs]


def deb_order(version: str) -> Tuple[int, List[Run], List[Run]]:
    epoch, own, revision = _split(version)
    return epoch, _deb_runs(own), _deb_runs(revision)


def _rpm_segment(text: str) -> Segment:
    if text.isdigit():
        return NUMBER, len(text.lstrip("0")), text.lstrip("0")
    return {"~": TILDE, "^": CARET}.get(text, LETTERS), 0, text


def _rpm_segments(text: str) -> List[Segment]:
    return [*map(_rpm_segment, re.findall(r"[0-9]+|[a-zA-Z]+|[~^]", text)), (END, 0, "")]


def rpm_order(version: str) -> Tuple[int, List[Segment], List[Segment]]:
    epoch, own, revision = _split(version)
    return epoch, _rpm_segments(own), _rpm_segments(revision)


def kernel_order(release: str) -> Tuple[List[Segment], List[int]]:
    """Of what `uname -r` prints. A flavour's name does not count: 6.8.0-51-lowlatency is as new as 6.8.0-51-generic."""
    number, *flavour = re.split(r"(?<!~)(?<!~r)[a-zA-Z]", re.sub(r"[.~-]?rc(?=\d)", "~rc", release), maxsplit=1)
    return _rpm_segments(number), [int(digits) for digits in re.findall(r"\d+", "".join(flavour))]
