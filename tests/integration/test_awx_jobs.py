"""The job templates' playbooks, run as AWX runs them: from a clone, through ansible-runner's three stages."""

import concurrent.futures
import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from lab.driving import CHECKOUT
from lab.hosts import free_port

PROGRAMS = Path(sys.executable).parent
DEFINITIONS = yaml.safe_load((CHECKOUT / "awx/templates.yml").read_text())
TEMPLATES = {template["name"]: template for template in DEFINITIONS["__templates"]}
HOSTS = {
    "volta": {"gpu_host_description": {"gpus": ["V100"], "os": "rocky 9"}, "torch_version": "2.7"},
    "ada": {"gpu_host_description": {"gpus": ["L40S"], "os": "ubuntu 24.04"}},
    "down": {"ansible_host": "127.0.0.1", "ansible_port": free_port()},
}


class Job(NamedTuple):
    status: int
    output: str
    artifact: dict


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    subprocess.run(["git", "-c", "safe.directory=*", "clone", "-q", CHECKOUT, folder], check=True)
    return folder


def blank_answers(template):
    """The worst that AWX sends for a question that was passed over: its default, or else an empty value."""
    questions = [DEFINITIONS["__questions"][name] for name in template["survey"]]
    return {one["variable"]: one.get("default", [] if one["type"] == "multiselect" else "") for one in questions}


def run_job(clone, folder, template, hosts, shared=None, **extra_variables):
    sent, received = folder / "sent", folder / "received"
    shutil.copytree(clone, sent / "project", symlinks=True, ignore=shutil.ignore_patterns(".git"))
    inventory = {"all": {"hosts": list(hosts), "vars": shared or {}}, "_meta": {"hostvars": hosts}}
    answers = {**blank_answers(template), **extra_variables}
    for name, text in {
        "inventory/hosts": f"#!/usr/bin/env python3\nprint({json.dumps(inventory)!r})\n",
        "env/extravars": "".join(
            f"!unsafe {name}: {'!unsafe ' * isinstance(value, str)}{json.dumps(value)}\n"
            for name, value in answers.items()
        ),
    }.items():
        (sent / name).parent.mkdir()
        (sent / name).write_text(text)
    (sent / "inventory/hosts").chmod(0o700)
    received.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    environment["PATH"] = f"{PROGRAMS}:{os.environ['PATH']}"
    stream = b""
    for stage in (["transmit", sent, "-p", template["playbook"]], ["worker"], ["process", received]):
        done = subprocess.run(
            [PROGRAMS / "ansible-runner", *stage], input=stream, env=environment, stdout=subprocess.PIPE, check=False
        )
        stream = done.stdout
    output = re.sub(r"\x1b\[[0-9;]*m", "", stream.decode())
    print(output)
    events = [json.loads(path.read_text()) for path in received.rglob("job_events/*.json")]
    (stats,) = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"]
    (status,) = received.rglob("rc")
    return Job(int(status.read_text()), output, stats["artifact_data"]["gpu_report"])


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_templates_artifact_has_every_host(clone, tmp_path, name):
    job = run_job(clone, tmp_path, TEMPLATES[name], HOSTS)
    assert (job.status, job.artifact.keys(), job.artifact["down"]["status"]) == (2, HOSTS.keys(), "unreachable")
    assert re.search(r"^volta +\w+ +V100", job.output, re.MULTILINE)
    assert "Did you mean" not in job.output


def test_only_an_answer_overrides_the_inventory(clone, tmp_path):
    handed_on = {"gpu_report": {"volta": {"status": "pending"}}}
    hosts = {"volta": HOSTS["volta"]}
    job = run_job(clone, tmp_path, TEMPLATES["converge"], hosts, gpu_survey_cudnn_version="9.5", **handed_on)
    planned = job.artifact["volta"]["planned"]
    assert (job.status, planned["torch"][0][:4], planned["cudnn"][0][:4]) == (0, "2.7.", "9.5.")


def test_slices_merge_into_one_report_on_a_host_that_none_of_them_has(clone, tmp_path):
    published = tmp_path / "www"
    shared = {
        "gpu_report_publish_host": "localhost",
        "gpu_report_publish_dir": str(published),
        "gpu_report_prometheus": True,
    }

    def run_slice(name):
        return run_job(clone, tmp_path / name, TEMPLATES["report"], {name: HOSTS[name]}, shared, awx_workflow_job_id=7)

    with concurrent.futures.ThreadPoolExecutor() as pool:
        jobs = list(pool.map(run_slice, HOSTS))
    assert [job.status for job in jobs] == [0, 0, 2]
    assert max((job.artifact for job in jobs), key=len).keys() == HOSTS.keys()
    with open(published / "fleet.csv") as file:
        assert [row["host"] for row in csv.DictReader(file)] == sorted(HOSTS)
    for name in HOSTS:
        assert f">{name}<" in (published / "index.html").read_text()
        assert f'host="{name}"' in (published / "fleet.prom").read_text()
