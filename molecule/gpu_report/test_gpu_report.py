import json
import os
from pathlib import Path

from lab.driving import is_untouched


def test_check_mode_left_the_fresh_host_untouched(fresh):
    assert is_untouched(fresh)


def test_the_report_has_both_hosts(lab):
    inventory = json.loads(Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "inventory/lab.json").read_text())
    folder = Path(inventory["all"]["vars"]["gpu_report_dir"])
    record = json.loads((folder / "hosts/rtx3090-ubuntu2404.json").read_text())
    assert (record["format"], record["facts"]["torch"]["variant"]) == (1, "cu130")
    assert "rtx3090-ubuntu2404-fresh,pending,RTX 3090,ubuntu 24.04,to 580" in (folder / "fleet.csv").read_text()
