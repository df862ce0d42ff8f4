"""Private: what keeps programs from finding the right toolkit, libraries or cards."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._host import paths as _paths
from ..._model.errors import listing
from ..._model.facts import Facts
from ..._model.finding import RUN_SITE, Finding, new_finding


def _nvcc(facts: Facts, readings: Facts) -> Iterator[Finding]:
    default = next((one for one in facts["toolkits"] if one["default"]), None)
    distro = next((one for one in facts["toolkits"] if one["source"] == "distro"), None)
    if default and distro and distro["series"] != default["series"] and not readings["files"][_paths.PROFILE]:
        message = f"Shells find the distribution's nvcc {distro['series']} before CUDA {default['series']}."
        yield new_finding(
            "nvcc_shadowed",
            "warning",
            "toolkit",
            message,
            "Run site.yml, and clear CMake's caches.",
            f"{_paths.DISTRO_NVCC} is on PATH, and {default['path']}/bin is not",
        )
    link, paths = readings["default_link"], [one["path"] for one in facts["toolkits"]]
    if link and (link["target"] not in paths or (default and link["target"] != default["path"])):
        what = "is another toolkit than the default" if link["target"] in paths else "holds no toolkit"
        fix = (
            RUN_SITE
            if link["link"]
            else "It is a real folder, which the roles never replace: move it away, and run site.yml."
        )
        yield new_finding(
            "cuda_link_wrong", "warning", "toolkit", f"{_paths.DEFAULT_TOOLKIT} {what}.", fix, f"it is {link['target']}"
        )
    cuda = (facts["driver"] or {}).get("cuda")
    if default and cuda and cuda != default["series"]:
        message = (
            f"nvidia-smi's CUDA {cuda} is the newest that the driver knows, and nvcc's "
            f"{default['series']} is the toolkit's. They need not agree."
        )
        yield new_finding(
            "cuda_numbers_differ",
            "info",
            "toolkit",
            message,
            "None.",
            f"driver {facts['driver']['version']}, {default['path']}",
        )


def _libraries(readings: Facts) -> Iterator[Finding]:
    for entry in readings["library_paths"]:
        evidence = f"{entry['file']}: {entry['line']}"
        if "stubs" in entry["line"]:
            message = (
                "A toolkit's stub libcuda is on the loader's path, and CUDA programs that get it fail with error 34."
            )
            fix = "Take the stubs folder out of that file, and run ldconfig. Keep the folder: linking needs it."
            yield new_finding(
                "stub_libcuda", "error" if entry["kind"] == "link" else "warning", "driver", message, fix, evidence
            )
        else:
            message = "LD_LIBRARY_PATH gives every program a toolkit's libraries, also in place of torch's own."
            yield new_finding(
                "toolkit_overrides_wheels",
                "warning",
                "torch",
                message,
                "Remove that line: programs built with nvcc do not need it.",
                evidence,
            )
    if flattened := readings["flattened_links"]:
        message = "cuDNN's links were copied as files: ldconfig warns, and old copies outlive an upgrade."
        fix = "Name a cudnn_version for site.yml to install, or copy the archive again with cp -a."
        yield new_finding(
            "cudnn_links_flattened", "warning", "cudnn", message, fix, f"{listing(flattened[:3])} should be links"
        )


def _containers(facts: Facts, readings: Facts) -> Iterator[Finding]:
    found = readings["containers"]
    is_loaded = (facts["driver"] or {}).get("loaded_version") and not (facts["wsl"] or facts["jetson"])
    if (
        is_loaded
        and facts["container_toolkit"]
        and "docker" in found["engines"]
        and found["systemd_cgroups"]
        and not found["device_links"]
    ):
        message = "Running containers will lose their cards at the next systemctl daemon-reload."
        fix = "Run site.yml with container_toolkit_version set, and start the containers anew."
        yield new_finding(
            "containers_lose_gpu",
            "warning",
            "container_toolkit",
            message,
            fix,
            "Docker uses systemd's cgroups, and /dev/char has no 195:* links",
        )


def toolkit_findings(facts: Facts, readings: Facts) -> Iterator[Finding]:
    if facts["gpus"]:
        yield from _nvcc(facts, readings)
        yield from _libraries(readings)
        yield from _containers(facts, readings)
