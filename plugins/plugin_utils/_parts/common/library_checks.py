"""Private: the checks that would prove cuDNN and torch."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._tasks.prove import HOST_PYTHON
from ..._catalog.cards import Card
from ..._catalog.tables import Catalog
from ..._model.check import Check, arch_flag, failed_check, new_check
from ..._model.facts import Facts
from ..._model.version import Version, cuda_of_variant, version
from .host import Host
from .rules import code_runs_on


def _toolkit(series: str | None, facts: Facts) -> Facts | None:
    return next((one for one in facts["toolkits"] if one["series"] == series), None)


def cudnn_for(series: str | None, facts: Facts) -> Facts | None:
    """The toolkit's own, else the system's."""
    toolkit = _toolkit(series, facts)
    places = (toolkit["path"], "/usr") if toolkit else ("/usr",)
    return next((cudnn for place in places for cudnn in facts["cudnn"] if cudnn["path"] == place), None)


def cudnn_check(series: str | None, facts: Facts, suffix: str = "") -> Check:
    name, toolkit, cudnn = f"cudnn{suffix}", _toolkit(series, facts), cudnn_for(series, facts)
    if cudnn is None and toolkit:
        return failed_check(name, f"CUDA {series} has no cuDNN")
    if cudnn is None:
        return new_check(name, "install", verdict={"status": "not_run", "detail": "there is no toolkit to look in"})
    is_for_building = cudnn["managed"] or cudnn["path"] in facts["managed"]["binaries"]["cudnn_with_headers"]
    if not (toolkit and toolkit["nvcc"] and is_for_building):
        return new_check(name, "install", [HOST_PYTHON, "cudnn_loads.py", cudnn["path"], cudnn["version"]])
    root = toolkit["path"]
    flags = [f"-I{root}/include", f"-L{root}/lib64", "-Xlinker", "--disable-new-dtags"]
    flags += ["-Xlinker", f"-rpath={root}/lib64"]
    build = [toolkit["nvcc"], "cudnn.cu", "-lcudnn", *flags, "-o", name]
    return new_check(name, "install", build, [f"./{name}"], needs=[f"nvcc{suffix}"])


def usable_flags(card: Card, cuda: Version, catalog: Catalog) -> list[str]:
    """Every entry of torch's list of architectures that would serve this card."""
    known = sorted({card.capability, *(target for row in catalog.toolkits for target in row.targets)})
    flags = [f"sm_{arch_flag(target)}" for target in known if code_runs_on(target, card, cuda)]
    flags += [f"sm_{arch_flag(card.capability)}a", *(f"{flag}f" for flag in flags)]
    return flags + [f"compute_{arch_flag(target)}" for target in known if target <= card.capability]


def flags_by_card(host: Host, cuda: Version, catalog: Catalog) -> dict[str, list[str]]:
    return {card.name: usable_flags(card, cuda, catalog) for card in host.cards}


def _environment_checks(facts: Facts, suffix: str, host: Host, catalog: Catalog) -> Iterator[Check]:
    name, torch = f"torch{suffix}", facts.get("torch")
    owner = (facts.get("torch_environment") or {}).get("owner")
    python = [f"{torch['path']}/bin/python", "-I"] if torch else []
    # A home folder may be closed to the user who runs the other checks.
    user = {"user": owner} if owner and owner != "root" and not owner.isdigit() else {}
    if torch:
        flags = flags_by_card(host, cuda_of_variant(torch["variant"]) or version("0"), catalog)
        cards = [f"{card}={','.join(usable)}" for card, usable in flags.items()]
        yield new_check(name, "install", [*python, "torch_code.py", *cards], **user)
    else:
        yield failed_check(name, "torch is not installed")
    yield new_check(f"torch_training{suffix}", "device", [*python, "torch_training.py"], needs=[name], **user)


def torch_checks(host: Host, catalog: Catalog) -> Iterator[Check]:
    return _environment_checks(host.facts, "", host, catalog)


def more_library_checks(plan: Facts, host: Host, catalog: Catalog) -> Iterator[Check]:
    """For the further toolkits and environments. Without a plan, `plan` is the facts."""
    for cudnn in plan.get("other_cudnn", ()):
        yield cudnn_check(cudnn["toolkit"], host.facts, f"_{cudnn['toolkit']}")
    observed = host.facts.get("environments") or {}
    installed = [entry["torch"] for entry in plan.get("environments", {}).values() if entry["torch"]]
    for path in (torch["path"] for torch in plan.get("other_torch", installed)):
        yield from _environment_checks(observed.get(path) or {}, f":{path}", host, catalog)
