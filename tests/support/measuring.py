"""What the benchmarks that run Ansible share."""

import statistics
import time
from pathlib import Path
from tempfile import mkdtemp


class Folders:
    """In the place of pytest's tmp_path_factory."""

    def __init__(self, parent):
        self._parent = parent

    def mktemp(self, name):
        return Path(mkdtemp(prefix=name, dir=self._parent))


def timed(work):
    """The seconds on the clock, and the result."""
    start = time.monotonic()
    result = work()
    return time.monotonic() - start, result


def tell_pairs(title, pairs, limit):
    """Each pair is our figure and its yardstick, taken one right after the other."""
    ratios = sorted(ours / yardstick for ours, yardstick in pairs)
    ours, yardstick = (statistics.median(side) for side in zip(*pairs, strict=True))
    spread = f", {ratios[0]:.2f} to {ratios[-1]:.2f} in {len(ratios)} pairs" if len(ratios) > 1 else ""
    print(f"{title}: {statistics.median(ratios):.2f} (goal {limit}; {ours:.1f} to {yardstick:.1f}{spread})", flush=True)
