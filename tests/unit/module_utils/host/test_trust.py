"""Root runs, loads and writes nothing where another account can write, and no user can stall a reading."""

import errno
import fcntl
import grp
import json
import os
import pwd
import struct
import subprocess
import sys

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._cudnn.merge import merge_cudnn
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.installers import FromWheelhouse
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.toolchain import build_environment
from ansible_collections.gpulab.cuda.plugins.module_utils._host import paths as _paths
from ansible_collections.gpulab.cuda.plugins.module_utils._host import trust as _trust
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._host.machine import Machine
from ansible_collections.gpulab.cuda.plugins.module_utils._host.process import run_program
from ansible_collections.gpulab.cuda.plugins.module_utils._toolkit.runfile import install_toolkit, uninstall_toolkit
from ansible_collections.gpulab.cuda.plugins.modules.publish_report import _publish
from ansible_collections.gpulab.cuda.plugins.plugin_utils._ansible.action import prefer_the_systems_python
from ansible_collections.gpulab.cuda.plugins.plugin_utils._model.errors import InputError
from ansible_collections.gpulab.cuda.plugins.plugin_utils._parts.common.exposures import trusted_search_path
from support.archives import cudnn_entries, write_tar
from support.toolkits import add_toolkit

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away, and only root is guarded")
USER = pwd.getpwnam("nobody")
ROOT = "/usr/local/cuda-11.8"
NO_TORCH = {"driver": "keep", "toolkit_source": "auto", "torch": "none"}


def give_away(path):
    os.chown(path, USER.pw_uid, USER.pw_gid)


def share_with_a_group(path):
    os.chown(path, 0, USER.pw_gid)
    path.chmod(0o775)


def grant_by_acl(path, permissions=7):
    """In the form of linux/posix_acl_xattr.h: the owner, a named user, the group, the mask and others."""
    entries = [(0x01, 7, -1), (0x02, permissions, USER.pw_uid), (0x04, 5, -1), (0x10, 7, -1), (0x20, 5, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, "system.posix_acl_access", acl)
    except OSError as error:
        pytest.skip(f"this file system takes no ACL: {error}")


WAYS = [give_away, share_with_a_group, grant_by_acl, lambda path: path.chmod(0o757)]


def script(path, text="echo ran"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@as_root
@pytest.mark.parametrize("expose", WAYS)
@pytest.mark.parametrize("part", ["real/bin/tool", "real/bin", "real", "hop"])
def test_a_program_is_refused_for_any_part_of_its_way(tmp_path, expose, part):
    script(tmp_path / "real/bin/tool")
    (tmp_path / "hop").mkdir()
    (tmp_path / "hop/link").symlink_to("../real/bin")
    (tmp_path / "tool").symlink_to(tmp_path / "hop/link/tool")
    assert run_program([str(tmp_path / "tool")]).stdout == "ran\n"
    expose(tmp_path / part)
    outcome = run_program([str(tmp_path / "tool")])
    assert (outcome.rc, outcome.stdout) == (126, "")
    assert f"can write to {tmp_path / part}." in outcome.stderr


@as_root
def test_an_acl_that_only_lets_a_user_read_is_no_exposure(tmp_path):
    grant_by_acl(tmp_path, 5)
    assert _trust.exposure(str(tmp_path)) is None


@as_root
def test_in_a_sticky_folder_only_roots_own_entries_are_safe(tmp_path):
    tool = script(tmp_path / "tool")
    tmp_path.chmod(0o1777)
    (tmp_path / "link").symlink_to(tool)
    os.lchown(tmp_path / "link", USER.pw_uid, -1)
    exposed = [name for name in ("tool", "link", "absent", ".") if _trust.exposure(f"{tmp_path}/{name}")]
    assert exposed == ["link", "absent", "."]


@as_root
@pytest.mark.parametrize(("members", "writer"), [([], None), (["ann"], "the group staff")])
def test_debians_staff_counts_once_it_has_members(tmp_path, monkeypatch, members, writer):
    gid = 60050 + len(members)
    monkeypatch.setattr(grp, "getgrgid", lambda _gid: grp.struct_group(("staff", "x", gid, members)))
    os.chown(tmp_path, 0, gid)
    tmp_path.chmod(0o2775)
    exposed = _trust.exposure(str(tmp_path))
    assert (exposed and exposed.writer) == writer


@as_root
def test_neither_a_program_nor_its_children_find_a_users_files(tmp_path, monkeypatch):
    give_away(script(tmp_path / "bin/uname"))
    script(tmp_path / "bin/roots-own")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:.:{os.environ['PATH']}")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{tmp_path}/bin:/usr/lib")
    assert run_program(["uname"]).stdout == "Linux\n"
    assert run_program(["sh", "-c", "uname; echo $LD_LIBRARY_PATH"]).stdout == "Linux\n/usr/lib\n"
    assert run_program(["roots-own"]).stdout == "ran\n"


@as_root
def test_a_user_may_run_and_change_their_own_files(tmp_path, monkeypatch):
    give_away(script(tmp_path / "tool"))
    monkeypatch.setattr(os, "geteuid", lambda: USER.pw_uid)
    assert _trust.exposure_within(str(tmp_path)) is None
    assert run_program([str(tmp_path / "tool")]).stdout == "ran\n"


def test_only_regular_files_are_read(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "endless").symlink_to("/dev/zero")
    (tmp_path / "deep").write_text("[" * 100_000)
    machine = Machine(str(tmp_path))
    assert [machine.read("/fifo"), machine.content("/endless"), machine.json("/deep")] == [None] * 3


@as_root
def test_a_huge_file_is_read_only_if_it_is_roots(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(20 << 20)
    assert len(Machine(str(tmp_path)).content("/huge")) == 20 << 20
    give_away(tmp_path / "huge")
    assert Machine(str(tmp_path)).content("/huge") is None


def test_discovery_tries_the_systems_pythons_first_unless_the_site_has_a_list():
    plain, own = {}, {"ansible_interpreter_python_fallback": ["python3"]}
    prefer_the_systems_python(plain)
    prefer_the_systems_python(own)
    tried = plain["ansible_interpreter_python_fallback"]
    assert tried.index("/usr/bin/python3.11") < min(place for place, name in enumerate(tried) if "/" not in name)
    assert own == {"ansible_interpreter_python_fallback": ["python3"]}


@pytest.fixture
def shared(host):
    """A host with a working driver, and a runfile's toolkit that is the default."""
    host.add_card("0000:01:00.0", "2204", "nvidia")
    host.add_driver()
    add_toolkit(host, "11.8")
    host.write(f"{ROOT}/bin/cuda-uninstaller")
    host.write(f"{ROOT}/lib64/libcudart.so.11.0")
    host.link("/usr/local/cuda", "cuda-11.8")
    return host


@as_root
@pytest.mark.parametrize("part", ["/usr/local", ROOT, f"{ROOT}/bin/nvcc", f"{ROOT}/lib64/libcudart.so.11.0"])
def test_a_users_toolkit_is_reported_and_not_run(shared, part):
    shared.write(f"{ROOT}/version.json", json.dumps({"cuda": {"version": "11.8.0"}}))
    give_away(shared.path(part))
    assert [(one["version"], one["path"]) for one in shared.facts()["toolkits"]] == [("11.8.0", ROOT)]
    finding = shared.findings()["toolkit_not_managed"]
    assert f"the user nobody can write to {part}." in finding["message"]
    assert "chown" in finding["fix"]
    assert not [call for call in shared.calls if "nvcc" in call]


@as_root
def test_a_users_samples_and_notes_leave_a_toolkit_managed(shared):
    for name in ("samples/Makefile", "notes.txt"):
        shared.write(f"{ROOT}/{name}")
        give_away(shared.path(f"{ROOT}/{name}"))
    assert "toolkit_not_managed" not in shared.findings()


@as_root
@pytest.mark.parametrize("content", [None, '{"cuda": 5}', '{"cuda": {"version": []}}'])
def test_whatever_a_users_toolkit_holds_the_host_is_planned(shared, content):
    for name in ("version.json", "version.txt", "bin/nvcc.profile", ".gpulab-cudnn/manifest.json", "include/cudnn.h"):
        shared.write(f"{ROOT}/{name}", content or "")
        if content is None:
            shared.path(f"{ROOT}/{name}").unlink()
            os.mkfifo(shared.path(f"{ROOT}/{name}"))
    shared.write(f"{ROOT}/lib64/libcudnn.so.junk")
    give_away(shared.path(ROOT))
    assert [one["series"] for one in shared.plan(**NO_TORCH)["toolkits"]] == ["11.8"]


@as_root
def test_a_users_toolkit_gets_no_cudnn_no_compiler_and_no_drop_in(shared):
    assert {"cudnn", "cuda_env"} <= set(shared.plan(**NO_TORCH)["work"])
    give_away(shared.path(ROOT))
    plan = shared.plan(**NO_TORCH)
    assert not {"cuda_toolkit", "cudnn", "cuda_env"} & set(plan["work"])
    assert any("no cuDNN into" in text for text in plan["warnings"])
    demanded = shared.plan(**NO_TORCH, toolkit="keep", cudnn="latest")
    assert "nobody can write" in demanded["conflicts"][0]["message"]


@as_root
def test_no_toolkit_is_installed_into_a_users_folder(shared):
    shared.path("/usr/local/cuda-12.2").mkdir()
    wishes = {**NO_TORCH, "toolkit": "12.2", "toolkit_source": "runfile", "cudnn": "none"}
    assert shared.plan(**wishes)["feasible"]
    give_away(shared.path("/usr/local/cuda-12.2"))
    assert "nobody can write" in shared.plan(**wishes)["conflicts"][0]["message"]


@as_root
def test_our_drop_in_stops_giving_root_a_toolkit_that_has_become_a_users(shared):
    def write_drop_ins():
        for file in shared.plan(**NO_TORCH, cudnn="none")["work"]["cuda_env"]["files"]:
            shared.write(file["path"], file["content"])

    def path_of(user):
        command = ["/bin/sh", "-c", f"{shared.path(_paths.PROFILE).read_text()}echo $PATH"]
        return subprocess.check_output(command, env={"PATH": "/usr/bin"}, user=user, cwd="/", text=True).strip()

    write_drop_ins()
    assert path_of(0) == f"{ROOT}/bin:/usr/bin"
    give_away(shared.path(ROOT))
    write_drop_ins()
    assert (path_of(0), path_of(USER.pw_uid)) == ("/usr/bin", f"{ROOT}/bin:/usr/bin")
    assert "cuda_env" not in shared.plan(**NO_TORCH, cudnn="none")["work"]


@as_root
def test_purge_leaves_a_users_toolkit_and_keeps_it_out_of_the_loaders_cache(shared):
    shared.write("/etc/ld.so.conf.d/cuda.conf", f"{ROOT}/lib64\n")
    shared.add_package("cuda-nvcc-11-8", "11.8.89-1")
    before = shared.plan(purge={"confirm": True})["work"]["cuda_purge"]["removal"]
    assert (before["runfile_toolkits"], before["last_commands"][0]) == ([ROOT], ["ldconfig"])
    give_away(shared.path(ROOT))
    plan = shared.plan(purge={"confirm": True})
    removal = json.dumps(plan["work"]["cuda_purge"]["removal"])
    assert not [word for word in (ROOT, "cuda-nvcc", "ldconfig") if word in removal]
    assert any(text.startswith(f"{ROOT} stays") for text in plan["warnings"])


@as_root
def test_a_users_programs_and_modules_are_passed_over(shared, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/local/bin:/usr/bin")
    monkeypatch.setattr("site.getsitepackages", lambda: ["/usr/local/lib/dist-packages"])
    shared.answer("gcc-9", "9.5.0")
    for name in ("bin/gcc-9", "bin/python3.9", "bin/nvidia-smi", "lib/dist-packages/pynvml.py"):
        shared.write(f"/usr/local/{name}")
        give_away(shared.path(f"/usr/local/{name}"))
    facts = shared.facts()
    assert (facts["compilers"], [one["version"] for one in facts["pythons"]]) == ([], ["3.11"])
    assert not [call for call in shared.calls if "/usr/local/bin" in call or sys.executable in call]
    assert "/usr/local/bin" not in trusted_search_path(facts)["PATH"].split(":")
    assert [one["id"] for one in facts["findings"]].count("writable_by_users") == 2


@as_root
def test_an_idle_command_that_a_user_can_change_is_not_run_and_the_host_is_busy(shared):
    shared.answer("/bin/sh")
    for name in ("/srv/idle.sh", "/srv/mark"):
        shared.write(name)
        give_away(shared.path(name))
    assert shared.facts(idle_command="test ! -s /srv/mark")["busy"] == []
    (use,) = shared.facts(idle_command="true && sh '/srv/idle.sh'")["busy"]
    assert "nobody can write to /srv/idle.sh" in use["output"]


@as_root
@pytest.mark.parametrize(
    "command",
    [
        "bash /srv/my/idle",
        "cd /srv/my && ./idle",
        ". /srv/my/idle",
        "sh -c 'cd /srv; sh <my/idle'",
        "sh '/srv/my/is idle'",
    ],
)
def test_a_users_idle_script_is_found_however_it_is_run(shared, command):
    shared.answer("/bin/sh")
    for name in ("/srv/my/idle", "/srv/my/is idle"):
        shared.write(name)
        give_away(shared.path(name))
    (use,) = shared.facts(idle_command=command)["busy"]
    assert "Root does not run /srv/my/" in use["output"]


@as_root
def test_no_driver_is_built_or_purged_from_sources_that_a_user_can_change(shared):
    shared.write("/usr/src/nvidia-current-535.261.03/dkms.conf")
    give_away(shared.path("/usr/src/nvidia-current-535.261.03/dkms.conf"))
    assert "writable_by_users" in [finding["id"] for finding in shared.facts()["findings"]]
    assert "DKMS would run" in shared.plan(purge={"parts": "driver", "confirm": True})["deferred"]
    with pytest.raises(InputError, match=r"nobody can write to .*dkms\.conf"):
        shared.plan(**{**NO_TORCH, "driver": "470"})


@as_root
def test_a_users_folder_gets_no_module_file(shared):
    shared.path("/usr/share/modulefiles/cuda").mkdir(parents=True)
    assert "modulefiles" in json.dumps(shared.plan(**NO_TORCH)["work"])
    give_away(shared.path("/usr/share/modulefiles/cuda"))
    assert "modulefiles" not in json.dumps(shared.plan(**NO_TORCH)["work"])


@as_root
def test_root_installs_no_wheel_that_a_user_can_change(tmp_path):
    give_away(script(tmp_path / "pip-25.0-py3-none-any.whl"))
    with pytest.raises(HostError, match="nobody can write"):
        FromWheelhouse(str(tmp_path)).install(str(tmp_path / "env"), None, ["torch"])


@as_root
def test_a_system_that_a_user_owns_is_refused_with_the_reason(shared):
    give_away(shared.path("/usr"))
    with pytest.raises(HostError, match="the user nobody can write to /usr"):
        shared.facts()


@pytest.fixture
def toolkit(tmp_path):
    root = tmp_path / "cuda"
    for folder in ("include", "lib64"):
        (root / folder).mkdir(parents=True)
    return root


@pytest.fixture
def merge(tmp_path, toolkit):
    archive = write_tar(tmp_path / "cudnn.tar.xz", cudnn_entries("9.10.2", "cudnn", "lib"))
    options = {"src": str(archive), "dest": str(toolkit), "checksum": None}
    return lambda state="present": merge_cudnn({**options, "state": state}, False)


def names(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*"))


@as_root
@pytest.mark.parametrize("part", ["", "lib64", ".gpulab-cudnn"])
@pytest.mark.parametrize("state", ["present", "absent"])
def test_root_changes_no_cudnn_in_a_users_folders(toolkit, merge, part, state):
    merge()
    (toolkit / "lib64/libcudnn.so").unlink()
    give_away(toolkit / part)
    before = names(toolkit)
    with pytest.raises(HostError, match="nobody can write"):
        merge(state)
    assert names(toolkit) == before


@as_root
def test_root_neither_installs_over_nor_uninstalls_nor_builds_with_a_users_toolkit(tmp_path, toolkit):
    for name in ("cuda-uninstaller", "nvcc"):
        script(toolkit / "bin" / name, f"touch {tmp_path}/ran; echo release 1.1,")
    give_away(toolkit / "include")
    for work in (
        lambda: uninstall_toolkit(Machine(), str(toolkit)),
        lambda: install_toolkit(Machine(), {"root": str(toolkit)}),
        lambda: build_environment({"cuda": "1.1", "toolkits": [str(toolkit)]}),
    ):
        with pytest.raises(HostError, match="nobody can write"):
            work()
    assert not (tmp_path / "ran").exists()


@as_root
def test_a_link_in_a_users_web_folder_does_not_lead_root_elsewhere(tmp_path):
    for name in ("www", "etc"):
        (tmp_path / name).mkdir()
    (tmp_path / "www/hosts").symlink_to("../etc")
    give_away(tmp_path / "www")
    with pytest.raises(HostError, match="that user publishes"):
        _publish(str(tmp_path / "www"), {"hosts/a.json": "{}"})
    assert names(tmp_path / "etc") == []


def test_a_lock_on_what_users_can_open_does_not_stall_a_merge(toolkit, merge, monkeypatch):
    flock, modes = fcntl.flock, []

    def without_waiting(file, kind):
        modes.append(os.stat(file if isinstance(file, int) else file.fileno()).st_mode & 0o777)
        flock(file, kind | fcntl.LOCK_NB)

    handle = os.open(toolkit, os.O_RDONLY)
    flock(handle, fcntl.LOCK_EX)
    monkeypatch.setattr(fcntl, "flock", without_waiting)
    assert merge()["changed"]
    assert modes == [0o600]
    os.close(handle)


def test_cudnn_comes_and_goes_where_no_folder_can_be_renamed(toolkit, merge, monkeypatch):
    for name in ("rename", "replace"):

        def as_an_overlay(source, target, real=getattr(os, name)):  # noqa: B008
            if os.path.isdir(source):
                raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
            real(source, target)

        monkeypatch.setattr(os, name, as_an_overlay)
    (toolkit / "lib64/libcudnn.so.7").write_text("theirs")
    before = names(toolkit)
    assert merge()["version"] == "9.10.2"
    assert merge("absent")["changed"]
    assert names(toolkit) == before
