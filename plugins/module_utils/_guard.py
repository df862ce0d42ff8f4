"""Private: judges a simulated transaction against what was planned."""

import re
from typing import Collection, List, Optional, Sequence

from ._manager import Change
from ._package_names import driver_release, is_helper, starts_with, upstream


def is_of(release: str, wanted: Optional[str]) -> bool:
    """Either may be a branch alone."""
    return bool(wanted and (starts_with(release, wanted) or starts_with(wanted, release)))


def unplanned(
    changes: Sequence[Change], driver: Optional[str], replaceable: Collection[str] = (), forbidden: Optional[str] = None
) -> List[str]:
    """`driver` is the branch or version whose packages may be added; None allows none.

    Only the `replaceable` packages may be removed, or moved to another driver version.
    """
    found = []
    for package, old, new in changes:
        release = new and not is_helper(package) and driver_release(package, new)
        if new is None:
            found += [] if package in replaceable else [f"remove {package}"]
        elif forbidden and not old and re.fullmatch(forbidden, package):
            found.append(f"add {package}")
        elif release and old and package not in replaceable:
            if release != driver_release(package, old) and upstream(old) != upstream(new):
                found.append(f"change the installed driver's {package} from {old} to {new}")
        elif release and not is_of(release, driver):
            found.append(f"add {package} {new}, which is not of the planned driver ({driver or 'none'})")
    return found
