"""Private: finds out, before any change, whether the bundle on this host has all that its plan needs."""

import os

from .._download.files import name_in_bundle
from .._download.route import BUNDLE, bundled, tell_lack
from .._environments.bundle import lacking_of_environment, lacking_of_wheel
from .._host import paths as _paths
from .._host.errors import HostError
from .._host.overlay import in_sandbox
from .._packages.bundle import rehearse_packages
from .shapes import Downloads


def rehearse(needs: Downloads) -> None:
    os.environ[BUNDLE] = _paths.BUNDLE
    names = [name_in_bundle(file["urls"]) for file in needs["files"]]
    lacking = [os.path.basename(name) for name in names if not os.path.exists(str(bundled(name)))]
    lacking += [name for wheel in needs["wheels"] for name in lacking_of_wheel(wheel)]
    lacking += [name for goal in needs["environments"] for name in lacking_of_environment(goal)]
    if lacking:
        raise HostError(f"{tell_lack(', '.join(lacking))} Nothing was changed.")
    try:
        if needs["transactions"]:
            in_sandbox(lambda: rehearse_packages(needs["transactions"]))
    except HostError as error:
        raise HostError(f"{tell_lack('packages that this host needs')} Nothing was changed.\n{error}") from error
