"""One host's file, however it is damaged, costs the report no other host."""

import json
import random

from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.artifact import artifact
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.files import (
    fleet_files,
    host_files,
    in_folder,
    read_fleet,
    rebuild,
)
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.metrics import metrics
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.overview import differences, shared_ageing_cards
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.spreadsheet import spreadsheet
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.terminal import table
from support.sample_report import sample_fleet
from support.stored import equivalent, released, reshaped_json, unusable

FLEET = {record["host"]: record for record in sample_fleet()}
OTHER = host_files([FLEET["v100-1"]])
REPORT = released("report.json")
NAME = "hosts/odd.json"


def beside_another(content):
    return read_fleet({**OTHER, NAME: content.decode(errors="replace")})


def test_a_released_report_opens_whole(tmp_path):
    (tmp_path / "hosts").mkdir()
    for content in equivalent(REPORT):
        (tmp_path / NAME).write_bytes(content)
        assert rebuild(in_folder(tmp_path)) == ([json.loads(content)], [])


def test_a_host_whose_groups_are_null_is_still_reported(tmp_path):
    fleet = rebuild(in_folder(tmp_path), [{**FLEET["node7"], "groups": None}, FLEET["k80"]], prometheus=True)
    assert [line.split(",")[:2] for line in (tmp_path / "fleet.csv").read_text().splitlines()[1:]] == [
        ["k80", "converged"],
        ["node7", "failed"],
    ]
    (warning,) = fleet.warnings("there")
    assert warning.startswith(
        "In there, hosts/node7.json is damaged or has been edited: groups is null, and must be a list."
    )


def test_a_file_that_is_no_report_is_named_and_left_out():
    for content in unusable(REPORT):
        records, (fault,) = beside_another(content)
        assert ([record["host"] for record in records], fault.split()[0]) == (["v100-1"], NAME)


def test_no_key_of_any_kind_stops_a_file_of_the_report():
    samples = [REPORT, *(json.dumps(FLEET[name]).encode() for name in ("bench", "k80", "node7"))]
    draw = random.Random(1)
    for place, content in (one for sample in samples for one in reshaped_json(sample)):
        records, faults = beside_another(content)
        assert len(records) == 2 or (place in (("host",), ("status",), ("format",)) and NAME in faults[0])
        for make in (spreadsheet, metrics, table):
            assert "v100-1" in make(records)
        assert "v100-1" in artifact(records)["data"]["gpu_report"]
        list(differences(records)), shared_ageing_cards(records)
        # The page is the slow one.
        if draw.random() < 0.02:
            assert "v100-1" in fleet_files(records, False)["index.html"]
