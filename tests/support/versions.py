"""Pairs of package versions that differ little, where an order is most easily wrong."""

import random

PIECES = ["0", "00", "1", "2", "10", ".", ".", "+", "a", "Z", "rc"]


def random_pairs(count, signs):
    rng = random.Random(1)

    def text():
        return "".join(rng.choices([*PIECES, *signs], k=rng.randrange(4)))

    def version(own, revision):
        return f"{rng.choice(['', '', '', '', '', '0:', '1:'])}1{own}{text()}-{revision}{rng.choice('01a')}{text()}"

    def pair():
        own, revision = text(), text()
        first = version(own, revision)
        return first, rng.choice([version(own, revision), first + text(), first.replace("-", text() + "-")])

    return [pair() for _ in range(count)]


def sign(first, second):
    return (first > second) - (first < second)
