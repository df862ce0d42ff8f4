"""Private: dotted version numbers that compare as numbers and print as they were written (580.95.05)."""

from __future__ import annotations

import functools
import re

DOTTED = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9}){0,4}")


class Version(tuple[int, ...]):
    text: str

    def __str__(self) -> str:
        return self.text

    @property
    def major(self) -> int:
        return self[0]

    @functools.cached_property
    def series(self) -> Version:
        return self.first(2)

    def first(self, parts: int) -> Version:
        return self if len(self) <= parts else _shortened(self.text, parts)

    def agrees(self, other: tuple[int, ...]) -> bool:
        """Whether the two are the same as far as both go: 12.8 agrees with 12.8.1."""
        return self[: len(other)] == other[: len(self)]

    def exceeds(self, limit: tuple[int, ...]) -> bool:
        """6.9.12 does not exceed the limit 6.9."""
        return self[: len(limit)] > limit

    def precedes(self, limit: tuple[int, ...]) -> bool:
        """A bare branch, 570, does not precede the limit 570.86."""
        return self < limit[: len(self)]


@functools.cache
def version(text: str) -> Version:
    if not DOTTED.fullmatch(text):
        raise ValueError(f"{text!r} is not a version such as 12.8")
    parsed = Version(int(part) for part in text.split("."))
    parsed.text = text
    return parsed


@functools.cache
def _shortened(text: str, parts: int) -> Version:
    return version(".".join(text.split(".")[:parts]))


def leading_version(value: object) -> Version | None:
    """The number that a text starts with: 6.8.0 from 6.8.0-51-generic."""
    found = DOTTED.match(str(value).strip()) if value is not None else None
    return version(found.group()) if found else None


def spelled(number: Version | None) -> str | None:
    return None if number is None else number.text


def cuda_of_variant(variant: str) -> Version | None:
    """cu126 is CUDA 12.6, cu92 is 9.2."""
    found = re.fullmatch(r"cu([0-9]{1,2})([0-9])", variant)
    return version(".".join(found.groups())) if found else None


def variant_of_cuda(cuda: Version) -> str:
    return f"cu{cuda[0]}{cuda[1]}"
