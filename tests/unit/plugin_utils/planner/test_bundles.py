"""What a bundle has to hold, which manifest a host gets, and what is refused."""

import hashlib
import json

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._download.files import download, name_in_bundle
from ansible_collections.gpulab.cuda.plugins.module_utils._download.route import BUNDLE, GATHERING
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.apt_stores import keep_sources
from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner import bundle
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.downloads import needs_of, with_prefetch
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.fresh_host import fresh_host_plan
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.lock import lock_entry
from ansible_collections.gpulab.cuda.plugins.plugin_utils._planner.plan import make_plan
from support.mirror import serving
from support.planning import DEBIAN_SOURCES

DEB = "packages/archives/gcc_4%3a12.2.0-3_amd64.deb"
FILES = {DEB: {"sha256": hashlib.sha256(b"a package").hexdigest(), "size": 9}}


@pytest.fixture
def card(host):
    host.add_card("0000:01:00.0", "2204", "nouveau")
    return host


def bare(host, **wishes):
    arguments = {"host": host.facts(), "installable_only": True, "stack_options": {}, **DEBIAN_SOURCES, **wishes}
    return fresh_host_plan(arguments, make_plan(arguments))


@pytest.fixture
def folder(card, tmp_path):
    folder = tmp_path / "bundle"
    (folder / "files").mkdir(parents=True)
    bundle.stored_path(folder, DEB, FILES[DEB]).write_bytes(b"a package")
    write_manifest(folder, "a", card, card.plan())
    return folder


def write_manifest(folder, key, host, plan, **more):
    facts = host.facts()
    about = {"system": bundle.system_of(facts), "kernels": bundle.kernels_of(facts), "stack": lock_entry(plan)}
    path = folder / f"debian-12-x86_64-{key}.json"
    path.write_text(json.dumps({"format": 1, "gathered_at": "2026-12-25T10:00:00Z", **about, "files": FILES, **more}))
    return path


def test_the_drivers_build_is_when_all_else_is_fetched(card):
    work = with_prefetch(card.plan()["work"])
    later = work["nvidia_driver"]["driver"]["transaction"]["meanwhile"]
    assert "nvidia-cuda-toolkit" in later["transactions"][0]["packages"]
    assert (later["tools"], [wheel["name"] for wheel in later["wheels"]]) == (["python3-venv"], ["nvidia-cudnn-cu11"])
    assert [goal["path"] for goal in later["environments"]] == ["/opt/torch"]
    assert needs_of(work) == needs_of(card.plan()["work"])


def test_with_the_driver_in_place_the_toolkit_fetches_the_wheels(card):
    (first,) = with_prefetch(card.plan(driver="none")["work"])["cuda_toolkit"]["transactions"]
    assert (len(first["meanwhile"]["wheels"]), len(first["meanwhile"]["environments"])) == (1, 1)


def test_a_fresh_twin_gathers_what_a_fresh_host_will_ask_for(card):
    assert needs_of(bare(card)["work"]) == needs_of(card.plan()["work"])


def test_a_host_that_has_its_driver_gathers_that_driver_with_its_headers(card):
    card.add_driver()
    assert "driver" not in {step["part"] for step in card.plan()["steps"] if step["action"] == "install"}
    transaction = needs_of(bare(card, driver_source="auto")["work"])["transactions"][0]
    assert (transaction["driver"], transaction["origin"]) == ("535.261.03", "distro")
    assert any(name.startswith("linux-headers-") for name in transaction["packages"])


def test_a_requirement_by_url_is_refused(card):
    with pytest.raises(InputError, match=r"cannot hold tool.*torch_wheelhouse"):
        bare(card, torch_packages=["tool @ https://files.test/tool-1-py3-none-any.whl"])


def test_the_manifest_with_the_plans_versions_and_the_hosts_kernel_is_chosen(card, folder):
    write_manifest(folder, "b", card, card.plan(torch="2.7"), mark="right")
    write_manifest(folder, "c", card, card.plan(torch="2.7"), kernels=["5.10.0"], gathered_at="2027-01-01T00:00:00Z")
    assert bundle.choose_manifest(folder, card.facts(), card.plan(torch="2.7"))["mark"] == "right"


def test_other_versions_and_other_systems_are_refused_by_name(card, folder):
    with pytest.raises(InputError, match=r"The plan has .*torch 2\.7\.1.*and the bundle .* has driver 535"):
        bundle.choose_manifest(folder, card.facts(), card.plan(torch="2.7"))
    with pytest.raises(InputError, match="nothing for debian-12-aarch64, only for debian-12-x86_64"):
        bundle.choose_manifest(folder, {**card.facts(), "arch": "aarch64"}, card.plan())
    with pytest.raises(InputError, match="no folder on the controller"):
        bundle.choose_manifest(folder / "typo", card.facts(), card.plan())


@pytest.mark.parametrize(
    ("content", "fault"), [(None, "is missing"), (b"A package", "was altered"), (b"", "was altered")]
)
def test_a_file_that_is_not_as_it_was_gathered(card, folder, content, fault):
    manifest = bundle.choose_manifest(folder, card.facts(), card.plan())
    bundle.require_whole(folder, manifest)
    (path,) = folder.glob("files/*")
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(InputError, match=f"gcc_4_3a12.2.0-3_amd64.deb {fault}"):
        bundle.require_whole(folder, manifest)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_saved_on_windows_reads_the_same(folder, encoding):
    (path,) = folder.glob("*.json")
    clean = bundle.read_manifest(path)
    path.write_bytes(json.dumps(clean, indent=1).replace("\n", "\r\n").encode(encoding))
    assert bundle.read_manifest(path) == clean


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"format": 2}, "has format 2.*Upgrade"),
        ({"files": {"../../etc/passwd": FILES[DEB]}}, "has been edited"),
        ({"files": {"/etc/passwd": FILES[DEB]}}, "has been edited"),
        ({"files": {DEB: {"sha256": "../x", "size": 1}}}, "has been edited"),
        ({"stack": None}, "has been edited"),
        ({"padding": "x" * bundle.MAX_BYTES}, "limit of 10 MB"),
    ],
)
def test_a_manifest_that_cannot_be_trusted(card, folder, more, message):
    with pytest.raises(InputError, match=message):
        bundle.read_manifest(write_manifest(folder, "a", card, card.plan(), **more))


def test_a_gathered_download_is_found_again_under_another_mirror_and_nothing_else_is_fetched(tmp_path, monkeypatch):
    (tmp_path / "site/12.8").mkdir(parents=True)
    for name in ("cuda.run", "other.run"):
        (tmp_path / "site/12.8" / name).write_text(name)
    with serving(tmp_path / "site") as url:
        monkeypatch.setenv(GATHERING, str(tmp_path / "bundle"))
        download([f"{url}/12.8/cuda.run"], None, str(tmp_path / "gatherer"))
        monkeypatch.delenv(GATHERING)
        monkeypatch.setenv(BUNDLE, str(tmp_path / "bundle"))
        with open(download([f"{url}/mirror/12.8/cuda.run"], None, str(tmp_path / "host"))) as file:
            assert file.read() == "cuda.run"
        with pytest.raises(HostError, match=r"The bundle lacks other\.run"):
            download([f"{url}/12.8/other.run"], None, str(tmp_path / "host"))
    assert name_in_bundle(["https://a.test/x/get?id=1"]) != name_in_bundle(["https://a.test/x/get?id=2"])


def test_apts_passwords_stay_out_of_a_bundle(host, tmp_path):
    host.write("/etc/apt/sources.list", "deb https://lab:s3cret@mirror.test/debian bookworm main\n")
    keep_sources(host.machine, str(tmp_path / "store"))
    assert (tmp_path / "store/sources/000.list").read_text() == "deb https://mirror.test/debian bookworm main\n"
