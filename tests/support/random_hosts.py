"""Random hosts and wishes, for the property tests and the benchmark. `pick` chooses one of a sequence."""

from ansible_collections.gpulab.cuda.plugins.plugin_utils._catalog.tables import SHIPPED
from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.version import variant_of_cuda

CARDS = list({row.chip: row.pci_id for row in SHIPPED.cards.values() if not SHIPPED.chips[row.chip].embedded}.values())
SYSTEMS = [f"{row.id} {row.version}" for row in SHIPPED.systems] + ["windows 11", "arch"]
BRANCHES = [row.branch.text for row in SHIPPED.drivers]
DRIVERS = [row.newest_linux.text for row in SHIPPED.drivers if row.newest_linux]
SERIES = [series.text for series in SHIPPED.series]
CUDNN = sorted({row.version.first(parts).text for row in SHIPPED.cudnn for parts in (1, 3)})
BUILDS = sorted({(row.version.text, variant_of_cuda(row.cuda)) for row in SHIPPED.torch})
TORCH = sorted({text for number, variant in BUILDS for text in (number, f"{number}+{variant}")})
SOURCES = ["nvidia", "distro", "local_installer", "runfile"]


def random_arguments(pick):
    def sometimes(odds, **choices):
        return {name: pick(values) for name, values in choices.items() if pick(range(odds)) == odds - 1}

    host = {
        "gpus": [pick(CARDS) for _ in range(pick([1, 1, 1, 2, 3]))],
        **sometimes(2, os=SYSTEMS),
        **sometimes(4, kernel=["3.10.0", "5.4.0", "6.1.0", "6.8.0", "6.17.0", "7.3.0"]),
        **sometimes(8, arch=["aarch64"]),
        **sometimes(3, driver=[{"version": number} for number in DRIVERS]),
        **sometimes(5, toolkits=[[{"series": series, "path": f"/usr/local/cuda-{series}"}] for series in SERIES]),
        **sometimes(5, torch=[{"version": number, "variant": variant} for number, variant in BUILDS]),
    }
    words = ["latest", "keep", "none"]
    return {
        "host": host,
        **sometimes(4, driver=words, toolkit=words, cudnn=words, torch=words),
        **sometimes(5, driver=BRANCHES, toolkit=SERIES, cudnn=CUDNN, torch=TORCH),
        **sometimes(
            10, kernel_module=["open", "proprietary"], gcc=["7", "9", "11", "13"], python=["3.7", "3.10", "3.13"]
        ),
        **sometimes(10, driver_source=SOURCES, toolkit_source=SOURCES, torch_extensions=[True]),
        **sometimes(10, cudnn_source=["archive", "pypi"], torch_source=["pypi", "pytorch", "conda"]),
    }
