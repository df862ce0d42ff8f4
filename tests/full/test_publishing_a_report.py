"""A report that is published over SSH, with sudo, on a host that is not in the play."""

import json

import jsonschema

from lab.driving import CHECKOUT


def test_two_runs_merge_on_the_publishing_host(start):
    lab = start(["rtx3090", "k80", "nocard"])
    publish = {"gpu_report_publish_host": "nocard", "gpu_report_publish_dir": "/srv/www/gpu report"}
    for name in ("rtx3090", "k80"):
        assert lab.play("report.yml", "--limit", name, **publish).status == 0
    visitor = lab.host("nocard", "student")
    rows = visitor.file("/srv/www/gpu report/fleet.csv").content_string.splitlines()[1:]
    assert [row.split(",")[:2] for row in rows] == [["k80", "pending"], ["rtx3090", "pending"]]
    assert visitor.file("/srv/www/gpu report/index.html").content_string.count("<template>") == 2
    record = json.loads(visitor.file("/srv/www/gpu report/hosts/k80.json").content_string)
    jsonschema.validate(record, json.loads((CHECKOUT / "docs/host-report.schema.json").read_text()))
    assert record["ageing_cards"][0]["last_driver"] == "470"
