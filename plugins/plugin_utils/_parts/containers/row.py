"""Private: the container toolkit's row in the table of parts."""

from ..common.lifecycle import Lifecycle
from ..part import Part
from . import purge, steps

CONTAINERS = Part(
    name="container_toolkit",
    role="container_toolkit",
    lifecycle=Lifecycle(
        work=steps.container_work,
        conclude=steps.with_container_entry,
        downloads=steps.container_downloads,
        removals=purge.removals,
    ),
    windows_lifecycle=Lifecycle(work=steps.windows_work),
)
