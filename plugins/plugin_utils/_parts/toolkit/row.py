"""Private: the rows of the toolkit and of its shell drop-ins in the table of parts."""

from ..part import Part

TOOLKIT = Part(
    name="toolkit",
    role="cuda_toolkit",
)

SHELL = Part(
    name="env",
    role="cuda_env",
)
