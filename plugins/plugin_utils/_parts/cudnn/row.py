"""Private: cuDNN's row in the table of parts."""

from ..part import Part

CUDNN = Part(
    name="cudnn",
    role="cudnn",
)
