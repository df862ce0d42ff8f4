"""Private: the container toolkit's row in the table of parts."""

from ..part import Part

CONTAINERS = Part(
    name="container_toolkit",
    role="container_toolkit",
)
