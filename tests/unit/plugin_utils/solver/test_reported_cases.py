"""Public reports of what clashed and what worked. The verdicts are model-labelled from the linked threads."""

import pytest

from support.planning import NOTHING_ELSE, clashes, plan

REPORTS = {
    # https://github.com/fireice-uk/xmr-stak/issues/674
    "fermi-nvs4200m-cuda-9.1": ({"gpus": [{"pci_id": "10de:1056"}]}, {"toolkit": "9.1"}, "gpu toolkit"),
    # https://github.com/colmap/colmap/issues/1035
    "kepler30-gtx760-cuda-11.0": (
        {"gpus": [{"pci_id": "10de:1187"}], "driver": {"version": "450.80.02"}},
        {"driver": "keep", "toolkit": "11.0"},
        "gpu toolkit",
    ),
    # https://github.com/charmed-kubernetes/kubernetes-docs/pull/647
    "kepler37-k80-driver-510": ({"gpus": [{"pci_id": "10de:102d"}]}, {"driver": "510.47.03"}, "gpu driver"),
    # https://github.com/googlecolab/colabtools/issues/2377
    "kepler37-k80-cuda-11.1": ({"gpus": [{"pci_id": "10de:102d"}]}, {"toolkit": "11.1"}, ""),
    # https://github.com/bnsreenu/digitalsreeni-image-annotator/issues/57
    "pascal-gtx1050-torch-2.8-cu128": (
        {
            "gpus": [{"pci_id": "10de:1c81"}],
            "os": {"id": "ubuntu", "version": "24.04"},
            "driver": {"version": "550.163.01"},
        },
        {"driver": "keep", "torch": "2.8.0+cu128"},
        "gpu torch",
    ),
    # https://github.com/NVIDIA/open-gpu-kernel-modules/issues/696
    "mixed-rtx2060-gtx1070ti-open-560": (
        {"gpus": [{"pci_id": "10de:1e89"}, {"pci_id": "10de:1b82"}]},
        {"driver": "560", "kernel_module": "open"},
        "gpu kernel_module",
    ),
    # https://github.com/FlashML-org/FreeToken/pull/253
    "volta-v100-torch-2.10-cu128": (
        {"gpus": [{"pci_id": "10de:1db4"}], "driver": {"version": "570.133.20"}},
        {"driver": "keep", "torch": "2.10.0+cu128"},
        "",
    ),
    # https://github.com/pytorch/pytorch/issues/77528
    "driver-460-torch-1.11-cu113": (
        {"driver": {"version": "460.32.03"}},
        {"driver": "keep", "torch": "1.11.0+cu113"},
        "",
    ),
    # https://github.com/pytorch/pytorch/issues/49161
    "ampere-rtx3090-torch-1.7.1-cu110": ({"gpus": [{"pci_id": "10de:2204"}]}, {"torch": "1.7.1+cu110"}, ""),
    # https://github.com/pearl-research-labs/pearl/pull/118
    "blackwell-rtx5060ti-driver-610-cuda-13.0": (
        {"gpus": [{"pci_id": "10de:2d04"}, {"pci_id": "10de:2d04"}], "driver": {"version": "610.47"}},
        {"driver": "keep", "toolkit": "13.0", "torch": "2.11.0+cu130"},
        "",
    ),
    # https://github.com/pytorch/pytorch/pull/162531
    "driver-12.8-torch-cu130": (
        {"driver": {"version": "570.133.20"}},
        {"driver": "keep", "torch": "2.9.0+cu130"},
        "driver torch",
    ),
    # https://github.com/NVlabs/instant-ngp/issues/1562
    "ubuntu-24.04-gcc-13-cuda-12.1": (
        {"os": {"id": "ubuntu", "version": "24.04"}},
        {"toolkit": "12.1", "gcc": "13"},
        "toolkit compiler",
    ),
    # https://github.com/1CatAI/1Cat-vLLM/issues/215
    "debian-13-glibc-2.41-cuda-12.8": (
        {"os": {"id": "debian", "version": "13"}, "glibc": "2.41"},
        {"toolkit": "12.8"},
        "os toolkit",
    ),
}


@pytest.mark.parametrize(("host", "wishes", "parts"), REPORTS.values(), ids=REPORTS)
def test_verdict_and_parts(host, wishes, parts):
    result = plan(has=host, **{**NOTHING_ELSE, **wishes})
    assert result["feasible"] == (not parts)
    assert clashes(result) == ([set(parts.split())] if parts else [])
