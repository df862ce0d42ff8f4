"""Private: a toolkit's runfile, as a step asks for it."""

from .._download.shapes import Source


class ToolkitRunfile(Source):
    root: str
