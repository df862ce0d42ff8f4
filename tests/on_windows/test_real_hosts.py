"""The scenario on real Windows hosts: make test-windows INVENTORY=..."""

import json
import os

from lab.driving import Run, ansible
from support.windows.scenario import run_scenario


def test_the_scenario(tmp_path_factory):
    inventory = os.environ.get("INVENTORY")
    assert inventory, "Name the hosts, which will be changed and purged: make test-windows INVENTORY=my-windows.yml"

    def play(playbook, **variables):
        report = tmp_path_factory.mktemp("report")
        extra = json.dumps({**variables, "gpu_report_dir": str(report)})
        settings = {name: value for name, value in os.environ.items() if name.startswith("ANSIBLE_")}
        done = ansible("ansible-playbook", "-i", inventory, playbook, "-e", extra, **settings)
        records = {path.stem: json.loads(path.read_text()) for path in report.glob("hosts/*.json")}
        return Run(done.returncode, done.stdout, records)

    run_scenario(play)
