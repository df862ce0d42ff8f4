"""Private: the checks that would prove cuDNN and torch."""

from __future__ import annotations

from collections.abc import Iterator

from .._catalog.cards import Card
from .._catalog.tables import Catalog
from .._solver.host import Host
from .._solver.rules import code_runs_on
from .._version import Version, cuda_of_variant, version
from .check import Check, Facts, arch_flag, failed_check, new_check


def cudnn_check(series: str | None, facts: Facts) -> Check:
    toolkit = next((one for one in facts["toolkits"] if one["series"] == series), None)
    if toolkit is None:
        return new_check("cudnn", "install", verdict={"status": "not_run", "detail": "there is no nvcc to link with"})
    root = toolkit["path"]
    if not any(cudnn["path"] in (root, "/usr") for cudnn in facts["cudnn"]):
        return failed_check("cudnn", f"CUDA {series} has no cuDNN")
    places = [
        f"-I{root}/include",
        f"-L{root}/lib64",
        "-Xlinker",
        "--disable-new-dtags",
        "-Xlinker",
        f"-rpath={root}/lib64",
    ]
    return new_check(
        "cudnn",
        "install",
        [toolkit["nvcc"], "cudnn.cu", "-lcudnn", *places, "-o", "cudnn"],
        ["./cudnn"],
        needs=["nvcc"],
    )


def usable_flags(card: Card, cuda: Version, catalog: Catalog) -> list[str]:
    """Every entry of torch's list of architectures that would serve this card."""
    known = sorted({card.capability, *(target for row in catalog.toolkits for target in row.targets)})
    flags = [f"sm_{arch_flag(target)}" for target in known if code_runs_on(target, card, cuda)]
    flags += [f"sm_{arch_flag(card.capability)}a", *(f"{flag}f" for flag in flags)]
    return flags + [f"compute_{arch_flag(target)}" for target in known if target <= card.capability]


def torch_checks(host: Host, catalog: Catalog) -> Iterator[Check]:
    torch = host.facts["torch"]
    python = [f"{torch['path']}/bin/python", "-I"] if torch else []
    if torch:
        cuda = cuda_of_variant(torch["variant"]) or version("0")
        cards = [f"{card.name}={','.join(usable_flags(card, cuda, catalog))}" for card in host.cards]
        yield new_check("torch", "install", [*python, "torch_code.py", *cards])
    else:
        yield failed_check("torch", "torch is not installed")
    yield new_check("torch_training", "device", [*python, "torch_training.py"], needs=["torch"])
