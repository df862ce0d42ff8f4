"""Private: the row of the torch environments in the table of parts."""

from ..part import Part

TORCH = Part(
    name="torch",
    role="torch",
)
