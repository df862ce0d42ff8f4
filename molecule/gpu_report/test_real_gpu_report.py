import json
import os
from pathlib import Path

from lab.driving import is_untouched


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_the_report_has_both_hosts(lab):
    inventory = json.loads(Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "inventory/lab.json").read_text())
    folder = Path(inventory["all"]["vars"]["gpu_report_dir"])
    record = json.loads((folder / "hosts/rtx3090.json").read_text())
    assert (record["format"], record["status"], record["facts"]["torch"]["variant"]) == (1, "converged", "cu128")
    assert "rtx3090-fresh,pending,RTX 3090,debian 12,to 535." in (folder / "fleet.csv").read_text()


def test_a_lock_file_gives_a_replacement_host_the_same_versions(lab, tmp_path):
    lock = {"gpu_lock_file": str(tmp_path / "lab.lock.yml")}
    old = lab.play("plan.yml", "--limit", "rtx3090", gpu_lock_update=True, **lock).records["rtx3090"]["plan"]
    automatic = dict.fromkeys(("nvidia_driver_source", "cuda_toolkit_source", "cudnn_source", "torch_source"), "auto")
    new = lab.play("plan.yml", "--limit", "rtx3090-fresh", gpu_lock_host="rtx3090", **lock, **automatic).records[
        "rtx3090-fresh"
    ]["plan"]
    assert [new[part] for part in ("driver", "toolkits", "torch")] == [
        old[part] for part in ("driver", "toolkits", "torch")
    ]
    assert new["cudnn"]["version"].startswith(old["cudnn"]["version"])
