"""Private: the channels and package specs that give a planned torch, and never a build for the CPU."""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._environments.shapes import CondaAttempt
from ..._model.packaging import Requirement
from ..._model.version import Version
from ..common.situation import Situation
from .candidates import Torch

CONDA_FORGE = ("conda-forge",)
LAST_ON_PYTORCH_CHANNEL = (2, 5, 1)
FIRST_WITH_PYTORCH_CUDA = (1, 13)
LONG_TERM_RELEASE = (1, 8, 2)


def _from_conda_forge(torch: Torch, cuda: Version) -> list[str]:
    return [f"pytorch={torch.version}=cuda{cuda[0]}{cuda[1]}*"]


def _from_pytorch(torch: Torch, cuda: Version) -> list[str]:
    runtime = "pytorch-cuda" if torch.version >= FIRST_WITH_PYTORCH_CUDA else "cudatoolkit"
    # MKL 2024.1 dropped a symbol that these builds link to.
    return [f"pytorch={torch.version}=*cuda{cuda}*", f"{runtime}={cuda}", "mkl<2024.1"]


def channel_sets(torch: Torch, wished: Sequence[str]) -> list[Sequence[str]]:
    own = ("pytorch-lts" if torch.version == LONG_TERM_RELEASE else "pytorch", "nvidia", *CONDA_FORGE)
    if wished:
        return [wished]
    return [CONDA_FORGE, own] if torch.version <= LAST_ON_PYTORCH_CHANNEL else [CONDA_FORGE]


def conda_attempts(
    torch: Torch, own: Sequence[Requirement], numpy: Requirement, python: Version | None, situation: Situation
) -> list[CondaAttempt] | None:
    """In the order in which they are tried. `own` is torch and its companions."""
    if torch.source != "conda" or not torch.cuda:
        return None
    attempts: list[CondaAttempt] = []
    for channels in channel_sets(torch, situation.wishes.libraries.conda_channels):
        is_pytorchs = any(channel.rstrip("/").endswith(("pytorch", "pytorch-lts")) for channel in channels)
        specs = (_from_pytorch if is_pytorchs else _from_conda_forge)(torch, torch.cuda)
        companions = [f"{one.name.lower()}{one.specifier}" for one in own[1:]]
        specs += [*companions, f"python={python}", str(numpy), "pip"]
        attempts.append({"channels": list(channels), "specs": specs})
    return attempts
