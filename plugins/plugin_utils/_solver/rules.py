"""Private: the rules that judge one candidate on one host. Each yields its objections, and says which parts clash."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from .._catalog.cards import Card
from .._catalog.rows import CudnnRow
from .._catalog.tables import Catalog
from .._model.errors import listing
from .._model.version import Version, leading_version
from .._parts.driver.vgpu_rules import vgpu_refusal
from .candidates import ASSUMED, Candidate, Cudnn, Driver, Situation, Toolkit, Torch
from .tools import accepts_gcc, gcc_for, msvc_for, python_for

# These Jetson chips run no desktop code of their major, and no other chip runs theirs.
ISOLATED = {(3, 2), (5, 3), (6, 2), (7, 2), (8, 7), (10, 1)}
ORIN, ORIN_JOINS_DESKTOP = (8, 7), (13, 2)


class Objection(NamedTuple):
    """`parts` is a space-separated list. An objection that rests on unverified data is not `certain`.

    Objections with the same `topic` say the same thing about different candidates.
    """

    parts: str
    message: str
    certain: bool = True
    topic: str = ""


Objections = Iterator[Objection]
Rule = Callable[[Any, Situation], Objections]


def code_runs_on(target: Version, card: Card, cuda: Version) -> bool:
    """Machine code for 8.6 runs on 8.9, but never on another major."""
    capability = card.capability
    if capability == ORIN and cuda >= ORIN_JOINS_DESKTOP and target[0] == capability[0]:
        return target <= capability
    if target in ISOLATED or capability in ISOLATED:
        return target == capability
    return target[0] == capability[0] and target <= capability


@functools.lru_cache(maxsize=4096)
def target_for(card: Card, targets: tuple[Version, ...], cuda: Version) -> Version | None:
    return max((target for target in targets if code_runs_on(target, card, cuda)), default=None)


@functools.lru_cache(maxsize=64)
def cuda_span(card: Card, catalog: Catalog) -> str:
    series = sorted(catalog.series)
    fitting = [cuda for cuda in series if target_for(card, catalog.series[cuda].targets, cuda)]
    if not fitting:
        return f"no CUDA from {series[0]} to {series[-1]} compiles for {card}"
    if fitting[-1] == series[-1]:
        return f"{card} needs CUDA {fitting[0]} or newer"
    if fitting[0] == series[0]:
        return f"CUDA {fitting[-1]} is the last for {card}"
    return f"{card} needs CUDA {fitting[0]} to {fitting[-1]}"


def _unproven_cards(driver: Driver, situation: Situation) -> tuple[Card, ...]:
    """A loaded driver that reports a card's UUID runs that card, whatever the catalog says."""
    if not driver.installed or driver.installed.details.get("loaded_version") != driver.version.text:
        return situation.host.cards
    gpus = [gpu for gpu in situation.host.facts.get("gpus") or () if isinstance(gpu, Mapping)]
    running = {gpu.get("pci_id") for gpu in gpus if gpu.get("uuid")}
    return tuple(card for card in situation.host.cards if card.pci_id not in running)


def driver_runs_cards(driver: Driver, situation: Situation) -> Objections:
    for card in _unproven_cards(driver, situation):
        first, last = card.chip.first_driver, card.chip.last_driver
        number = driver.row.branch if situation.host.windows_driver else driver.version
        if last and number.exceeds(last):
            yield Objection("gpu driver", f"{last} is the last driver for {card}", topic=f"{card.name} last")
        elif first and number.precedes(first):
            yield Objection("gpu driver", f"{card} needs driver {first} or newer", topic=f"{card.name} first")


def driver_suits_vgpu(driver: Driver, situation: Situation) -> Objections:
    if refusal := vgpu_refusal(driver, situation):
        yield Objection("gpu driver", refusal, topic=refusal)


def module_runs_cards(driver: Driver, situation: Situation) -> Objections:
    for card in _unproven_cards(driver, situation):
        if driver.module and driver.module not in card.chip.modules:
            message = f"{card} runs only on the {card.chip.modules[0]} kernel module"
            yield Objection("gpu kernel_module", message, topic=card.name)


def branch_has_module(driver: Driver, situation: Situation) -> Objections:
    if not driver.installed and driver.module and driver.module not in driver.row.modules:
        message = f"driver {driver.row.branch} has no {driver.module} kernel module"
        yield Objection("driver kernel_module", message, "modules" not in driver.row.unverified)


def debian_has_module(driver: Driver, situation: Situation) -> Objections:
    system = situation.host.system
    if not system or system.family != "debian" or driver.installed or not driver.offered:
        return
    if (driver.source, driver.module) == ("distro", "open") and driver.version.major != system.own_drivers[-1].major:
        message = f"{system.name} has no open kernel module for driver {driver.row.branch}"
        yield Objection("os source driver kernel_module", message)


def branch_builds_on_kernel(driver: Driver, situation: Situation) -> Objections:
    """Distributions patch their own packages for their own kernels."""
    kernel, row = situation.host.kernel, driver.row
    if not kernel or driver.installed or (driver.source == "distro" and driver.offered):
        return
    if row.newest_kernel and kernel.exceeds(row.newest_kernel):
        message = (
            f"unpatched, driver {row.branch} builds on Linux up to {row.newest_kernel}, and the host runs {kernel}"
        )
        yield Objection("kernel driver", message, "newest_kernel" not in row.unverified, "newest")
    if row.oldest_kernel and kernel.precedes(row.oldest_kernel):
        message = f"driver {row.branch} needs Linux {row.oldest_kernel} or newer, and the host runs {kernel}"
        yield Objection("kernel driver", message, topic="oldest")


def distribution_has_version(driver: Driver, situation: Situation) -> Objections:
    system = situation.host.system
    if system and driver.source == "distro" and driver.exact and not driver.installed:
        for own in system.own_drivers:
            if own.major == driver.exact.major and not own.agrees(driver.exact):
                # A distribution keeps one version of a branch. It may have moved on since the catalog, never back.
                yield Objection("os source driver", f"{system.name} has driver {own}", driver.exact < own)


def _offers(part: str, source: str | None, situation: Situation) -> tuple[str, bool] | None:
    system = situation.host.system
    if system and source == "distro":
        column = "own_drivers" if part == "driver" else "own_toolkit"
        own = [number.major for number in system.own_drivers] if part == "driver" else [system.own_toolkit]
        held = listing(number for number in own if number)
        what = f"only {'driver' if part == 'driver' else 'CUDA'} {held}" if held else f"no {part}"
        return f"{system.name}'s own packages have {what}", column not in system.unverified
    if system and source in ("nvidia", "local_installer"):
        span = system.nvidia_drivers if part == "driver" else system.nvidia_toolkits
        held = " to ".join(map(str, span)) if len(span) > 1 else f"from {span[0]}" if span else "of no version"
        return f"NVIDIA's packages for {system.name} have {part}s {held}", f"nvidia_{part}s" not in system.unverified
    return None


def source_has_release(candidate: Candidate, situation: Situation) -> Objections:
    if candidate.offered:
        return
    part, host = type(candidate).__name__.lower(), situation.host
    if part in ("driver", "toolkit") and (offer := _offers(part, candidate.source, situation)):
        yield Objection(f"os source {part}", *offer)
    elif candidate.source == "auto":
        yield Objection(f"os {part}", f"{candidate} has no build for {host.platform}")
    elif part in ("driver", "toolkit"):
        where = host.os_name or host.platform
        yield Objection(f"os source {part}", f"no {candidate.source} source of {candidate} is known for {where}")
    else:
        yield Objection(f"source {part}", f"{candidate} is not to be had from {candidate.source}")


def toolkit_targets_cards(toolkit: Toolkit, situation: Situation) -> Objections:
    for card in situation.host.cards:
        if toolkit.row and not target_for(card, toolkit.row.targets, toolkit.cuda):
            # A later release may add cards, but none brings a dropped one back.
            certain = ASSUMED not in toolkit.row.unverified or card.capability < toolkit.row.targets[0]
            yield Objection("gpu toolkit", cuda_span(card, situation.catalog), certain, card.name)


def toolkit_accepts_compiler(toolkit: Toolkit, situation: Situation) -> Objections:
    row, host, wishes = toolkit.row, situation.host, situation.wishes
    if row is None or (toolkit.installed and not (wishes.gcc.version or wishes.msvc)):
        return
    if host.windows or wishes.msvc:
        if msvc_for(row, situation) is None:
            message = f"{toolkit} does not work with that Visual Studio"
            yield Objection("toolkit compiler", message, ASSUMED not in row.unverified, "msvc")
        return
    gcc = gcc_for(row, situation)
    if gcc and accepts_gcc(row, gcc):
        return
    span = f"{row.gcc_min} to {row.gcc_max}" if row.gcc_min else f"up to {row.gcc_max}"
    if gcc:
        yield Objection("toolkit compiler", f"{toolkit} accepts gcc {span}", "gcc_max" not in row.unverified)
    else:
        message = f"{toolkit} accepts gcc {span}, and {host.os_name} has only {listing(sorted(host.gcc))}"
        yield Objection("os toolkit compiler", message, topic="none")


def system_has_gcc(toolkit: Toolkit, situation: Situation) -> Objections:
    host, gcc = situation.host, situation.wishes.gcc.version
    if gcc and host.system and gcc not in host.gcc:
        yield Objection("os compiler", f"{host.os_name} has gcc {listing(sorted(host.gcc))}", certain=False)


def runs_on_glibc(candidate: Toolkit | Torch, situation: Situation) -> Objections:
    """Distributions patch their own toolkit's headers for their own glibc."""
    row, glibc = candidate.row, situation.host.glibc
    if not row or not glibc or candidate.installed or (candidate.source == "distro" and candidate.offered):
        return
    parts = f"os {type(candidate).__name__.lower()}"
    if row.glibc_min and glibc < row.glibc_min:
        message = f"{candidate} needs glibc {row.glibc_min}, and the host has {glibc}"
        yield Objection(parts, message, "glibc_min" not in row.unverified, "old")
    if row.glibc_max and glibc.exceeds(row.glibc_max):
        message = f"{candidate} works with glibc up to {row.glibc_max}, and the host has {glibc}"
        yield Objection(parts, message, "glibc_max" not in row.unverified, "new")


def _cudnn_refuses(row: CudnnRow, card: Card) -> tuple[str, bool] | None:
    if card.capability < row.min_capability:
        return f"needs compute capability {row.min_capability}, more than {card} has", (
            "min_capability" not in row.unverified or ASSUMED in row.unverified
        )
    if card.capability.major > row.max_capability.major:
        return f"for CUDA {row.cuda} is older than {card}", "max_capability" not in row.unverified
    if card.chip.first_cudnn and row.version < card.chip.first_cudnn:
        return f"is older than {card}, which needs {card.chip.first_cudnn}", True
    return None


def cudnn_supports_cards(cudnn: Cudnn, situation: Situation) -> Objections:
    for card in situation.host.cards:
        if cudnn.row and (refusal := _cudnn_refuses(cudnn.row, card)):
            yield Objection("gpu cudnn", f"{cudnn} {refusal[0]}", refusal[1], card.name)


def torch_is_built_with_cuda(torch: Torch, situation: Situation) -> Objections:
    if torch.variant and not torch.cuda:
        yield Objection("torch", f"the installed {torch} was built without CUDA")


def needs_ptx(torch: Torch, card: Card) -> bool:
    return bool(torch.row and torch.source != "build" and not target_for(card, torch.row.sass, torch.row.cuda))


def torch_has_code_for_cards(torch: Torch, situation: Situation) -> Objections:
    """PTX reaches later cards only as far as the build's CUDA libraries do."""
    cuda = situation.catalog.series.get(torch.cuda) if torch.cuda else None
    for card in situation.host.cards:
        beyond_its_cuda = bool(cuda and not target_for(card, cuda.targets, cuda.version.series))
        row = torch.row
        has_ptx = bool(row and any(target <= card.capability for target in row.ptx)) and card.capability not in ISOLATED
        if beyond_its_cuda or (needs_ptx(torch, card) and not has_ptx):
            certain = beyond_its_cuda or not row or "sass" not in row.unverified
            yield Objection("gpu torch", f"{torch} has no code for {card}", certain, card.name)


def torchs_cudnn_supports_cards(torch: Torch, situation: Situation) -> Objections:
    """Never certain: all of torch but its convolutions would still run."""
    floor = situation.catalog.bundled_cudnn_floor(torch.row) if torch.row and torch.source != "build" else None
    for card in situation.host.cards:
        bundled = torch.row.cudnn if torch.row else None
        is_too_old = bundled and card.chip.first_cudnn and bundled < card.chip.first_cudnn
        if is_too_old or (floor and card.capability < floor):
            message = f"{torch} brings a cuDNN that is not known to support {card}"
            yield Objection("gpu torch", message, False, card.name)


def torch_has_wheel_for_python(torch: Torch, situation: Situation) -> Objections:
    row, wish = torch.row, situation.wishes.python
    if torch.installed:
        python = leading_version(torch.installed.details.get("python"))
        if python and not wish.accepts(python):
            yield Objection("torch python", f"the installed {torch} runs on Python {python}")
    elif row and python_for(row, situation) is None:
        message = f"{torch} exists for Python {row.python_min} to {row.python_max}"
        yield Objection("torch python", message, "python_min" not in row.unverified)


RULES: dict[str, tuple[Rule, ...]] = {
    "driver": (
        driver_suits_vgpu,
        module_runs_cards,
        driver_runs_cards,
        branch_has_module,
        debian_has_module,
        source_has_release,
        distribution_has_version,
        branch_builds_on_kernel,
    ),
    "toolkit": (toolkit_targets_cards, source_has_release, runs_on_glibc, toolkit_accepts_compiler, system_has_gcc),
    "cudnn": (cudnn_supports_cards, source_has_release),
    "torch": (
        torch_is_built_with_cuda,
        torch_has_code_for_cards,
        torchs_cudnn_supports_cards,
        source_has_release,
        runs_on_glibc,
        torch_has_wheel_for_python,
    ),
}
