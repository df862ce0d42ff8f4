"""Private: cuDNN's row in the table of parts."""

from ..common.lifecycle import Lifecycle
from ..part import Part
from . import purge, steps, windows

CUDNN = Part(
    name="cudnn",
    role="cudnn",
    lifecycle=Lifecycle(work=steps.cudnn_work, downloads=steps.cudnn_downloads, removals=purge.removals),
    windows_lifecycle=Lifecycle(work=windows.cudnn_work, removals=purge.windows_removals, owns_sources=True),
)
