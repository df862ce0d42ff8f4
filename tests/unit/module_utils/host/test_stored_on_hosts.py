"""What a host or a bundle has stored gives the same result however it is damaged, or a message that names the file."""

import base64
import json
from types import SimpleNamespace

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._cudnn.manifest import MANIFEST, read_manifest
from ansible_collections.gpulab.cuda.plugins.module_utils._cudnn.merge import merge_cudnn
from ansible_collections.gpulab.cuda.plugins.module_utils._environments import build as _torch_build
from ansible_collections.gpulab.cuda.plugins.module_utils._host.claim import read_claim, set_claim
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._host.paths import CLAIM, STATE
from ansible_collections.gpulab.cuda.plugins.module_utils._host.state import read_state, state_readings, update_state
from ansible_collections.gpulab.cuda.plugins.module_utils._tasks import cache_server as _cache_server
from ansible_collections.gpulab.cuda.plugins.module_utils._tasks.cache_server import CLIENT
from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible import route
from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.run import rival
from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.variables import Variables
from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner import bundle
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.checks import last_proof
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from support.archives import cudnn_entries, write_tar
from support.planning import DEBIAN_SOURCES
from support.stored import equivalent, released, reshaped_json, unusable
from support.toolkits import add_toolkit

STATES = ("state.json", "state-applying.json", "state-rolled-back.json")
RUN = {"id": "this run"}


def put(host, path, content):
    host.write(path)
    host.path(path).write_bytes(content)


def damaged(content):
    return [*unusable(content), *(changed for _place, changed in reshaped_json(content))]


@pytest.mark.parametrize("name", STATES)
def test_a_released_state_opens_whole(host, name):
    for content in equivalent(released(name)):
        put(host, STATE, content)
        assert read_state(host.machine) == json.loads(content)


def test_a_state_that_cannot_be_read_is_never_written_over(host):
    whole = released("state-applying.json")
    for content in [*unusable(whole), json.dumps({**json.loads(whole), "change": None}).encode()]:
        put(host, STATE, content)
        with pytest.raises(HostError, match=STATE):
            update_state(host.machine, {"reboot": None})
        assert host.path(STATE).read_bytes() == content


@pytest.mark.parametrize("more", [{}, {"purge": {"confirm": True}}, {"roles": ["torch"]}])
def test_a_host_whose_state_is_cut_short_is_observed_and_not_changed(host, more):
    host.add_card("0000:01:00.0", "2204")
    put(host, STATE, released("state-applying.json")[:500])
    assert host.facts()["gpus"]
    with pytest.raises(InputError, match=f"{STATE} is damaged.*may record a driver change"):
        host.plan(**more)


@pytest.mark.parametrize("name", STATES)
def test_a_state_of_another_shape_is_named_or_gives_the_same_steps(host, name):
    host.add_card("0000:01:00.0", "2204")
    host.add_driver()
    put(host, STATE, released(name))
    facts, wishes = host.facts(), {"toolkit": "none", "cudnn": "none", "torch": "none", **DEBIAN_SOURCES}

    def actions():
        seen = {**facts, "managed": {**facts["managed"], **state_readings(host.machine)}}
        return [step["action"] for step in make_plan({"host": seen, "installable_only": True, **wishes})["steps"]]

    usual = actions()
    for place, content in reshaped_json(released(name)):
        put(host, STATE, content)
        if fault := state_readings(host.machine)["state_fault"]:
            assert fault.startswith(STATE)
        # With a whole entry gone, it is another sound state.
        elif len(place) > 1:
            assert actions() == usual, place


def test_a_claim_that_cannot_be_read_is_waited_for_and_then_taken(host):
    whole = released("claim.json")
    for content in equivalent(whole):
        put(host, CLAIM, content)
        assert rival(read_claim(host.machine), RUN) is None
    for content in damaged(whole.replace(b"false", b"true")):
        put(host, CLAIM, content)
        claim = read_claim(host.machine)
        told = rival(claim, RUN)
        assert CLAIM in told if claim.get("fault") else claim["held"] is True
    put(host, CLAIM, whole[:20])
    claim = read_claim(host.machine)
    assert CLAIM in rival(claim, RUN)
    assert rival({**claim, "silent_seconds": 3600}, RUN) is None
    assert set_claim(host.machine, RUN, True, claim["run"]["id"])["granted"]


def test_a_proof_of_another_shape_proves_nothing():
    whole = json.loads(released("proof.json"))

    def proven(proof):
        results = last_proof({"managed": {"proof": proof}}, whole["fingerprint"])
        return [[check[key] for key in ("id", "level", "status", "detail")] for check in results]

    assert [check[2] for check in proven(whole)] == ["passed"]
    assert proven({**whole, "format": 2}) == []
    for _place, content in reshaped_json(released("proof.json")):
        assert proven(json.loads(content)) in ([], proven(whole))


def test_a_released_cudnn_manifest_opens_whole(host):
    for content in equivalent(released("cudnn.json")):
        put(host, f"/cuda/{MANIFEST}", content)
        assert read_manifest(host.machine, "/cuda") == json.loads(content)


def test_a_damaged_cudnn_manifest_is_mended_and_costs_nobody_a_file(host):
    add_toolkit(host, "12.8")
    host.write("/usr/local/cuda-12.8/lib64/libcudnn.so.8", "theirs")
    root = host.path("/usr/local/cuda-12.8")
    archive = write_tar(host.path("/cudnn.tar"), cudnn_entries("9.10.2", "top", "lib"))
    options = {"src": str(archive), "dest": str(root), "checksum": None, "state": "present"}
    merge_cudnn(options, False)
    whole = (root / MANIFEST).read_bytes()
    # With an entry gone from its files it is a sound manifest of fewer files.
    shapes = [content for place, content in reshaped_json(whole) if place[0] != "files" or len(place) != 2]
    for content in [whole[:100], *shapes[::7]]:
        (root / MANIFEST).write_bytes(content)
        if b'"format": 7' in content:
            continue
        assert [one["version"] for one in host.facts()["cudnn"]] == ["9.10.2"]
        merge_cudnn({**options, "state": "absent"}, False)
        assert {path.name: path.read_text() for path in root.glob("lib64/*")} == {"libcudnn.so.8": "theirs"}
        assert merge_cudnn(options, False)["version"] == "9.10.2"
    (root / MANIFEST).write_bytes(whole[:100])
    assert host.facts()["cudnn"][0]["damaged"]
    assert merge_cudnn(options, False)["changed"]
    (root / MANIFEST).write_text('{"format": 2}')
    with pytest.raises(HostError, match=f"{MANIFEST} has format 2"):
        merge_cudnn(options, False)


def test_a_bundles_manifest_opens_whole_or_is_named(tmp_path):
    path, whole = tmp_path / "ubuntu-24.04-x86_64-a.json", released("bundle.json")
    facts = {"os": {"id": "ubuntu", "version": "24.04"}, "arch": "x86_64", "managed": {"kernels": []}}
    plan = {"driver": {"branch": "580"}, "toolkits": [], "cudnn": None, "torch": None}
    plan["steps"] = [{"part": "driver", "action": "install"}]

    def chosen(content):
        path.write_bytes(content)
        try:
            manifest = bundle.choose_manifest(tmp_path, facts, plan)
        except InputError as error:
            return str(error)
        assert all(fault.endswith("is missing") for fault in bundle.faults(tmp_path, manifest))
        return manifest

    assert all(chosen(content) == json.loads(content) for content in equivalent(whole))
    assert all(str(path) in chosen(content) for content in unusable(whole))
    for _place, content in reshaped_json(whole):
        assert chosen(content) == json.loads(content) or str(path) in chosen(content)


def test_a_host_goes_past_a_cache_whose_file_is_damaged(monkeypatch):
    warnings, whole = [], released("client.json")
    monkeypatch.setattr(route, "Display", lambda: SimpleNamespace(warning=warnings.append))
    action = SimpleNamespace(call=lambda *_arguments: {"trouble": None})

    def used(content):
        answer = {"content": base64.b64encode(content).decode()}
        action.variables = Variables({"inventory_hostname": "node", "gpu_cache": "cache", "__gpu_cache_answer": answer})
        return list(route.RouteAction.through_cache(action).values())

    assert all(used(content) == ["http://192.0.2.10:3142"] for content in equivalent(whole))
    for content in damaged(whole):
        assert used(content) == ["http://192.0.2.10:3142"] or CLIENT in warnings.pop()


def test_the_cache_settles_its_size_anew_where_its_file_is_damaged(host):
    settings, whole = {"folder": "/var/cache/gpulab-cache", "megabytes": 2000}, released("client.json")
    for content in damaged(whole):
        put(host, CLIENT, content)
        assert 0 < _cache_server._megabytes(host.machine, settings) <= 2000


def test_a_build_whose_state_is_damaged_starts_over_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(_torch_build, "WORK", str(tmp_path))
    path, whole = tmp_path / "key/state.json", released("build.json")
    path.parent.mkdir()

    def is_repeated(content):
        path.write_bytes(content)
        ran = []
        _torch_build.Build({"key": "key"})._step("edit torch", lambda: ran.append(True))
        return bool(ran)

    assert not any(map(is_repeated, equivalent(whole)))
    for content in [*unusable(whole), b'{"done": null}', b'{"done": "edit torch"}']:
        assert (is_repeated(content), str(path) in capsys.readouterr().out) == (True, True)


def test_a_noted_card_that_says_nothing_is_damage_and_no_lost_card(host):
    host.write("/var/lib/gpulab/cards.json", '{"format": 1, "cards": [{}], "removed": []}')
    with pytest.raises(HostError, match=r"cards\.json"):
        host.facts()
