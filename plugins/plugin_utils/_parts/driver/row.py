"""Private: the driver's row in the table of parts."""

from ..part import Part

DRIVER = Part(
    name="driver",
    role="nvidia_driver",
)
