"""What a purge or a change of torch deletes, whose rights it has, and how files that others wrote are edited."""

import base64
import errno
import hashlib
import json
import os
import pwd
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpulab.cuda.plugins.module_utils._containers.engines import configure
from ansible_collections.gpulab.cuda.plugins.module_utils._environments import folders as _torch_folders
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.environment import ensure_environment
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.folders import STAGING, Folders
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.inventory import rescuing, taking_inventory
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.readings import (
    damage,
    read_more_torch,
    read_torch,
)
from ansible_collections.gpulab.cuda.plugins.module_utils._host.accounts import user_of
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._host.json_edits import with_member, without_member
from ansible_collections.gpulab.cuda.plugins.module_utils._host.machine import Machine
from ansible_collections.gpulab.cuda.plugins.module_utils._host.paths import DOCKER_SETTINGS, SHELL_HOOK
from ansible_collections.gpulab.cuda.plugins.module_utils._host.places import locate
from ansible_collections.gpulab.cuda.plugins.module_utils._tasks.purge import purge

SITE = "lib/python3.11/site-packages"
LISTS = (
    *("packages", "cudnn", "runfile_toolkits", "toolkit_roots"),
    *("first_commands", "commands", "last_commands", "trees", "paths"),
)
NOTHING = {
    "placeholder": None,
    "gres": None,
    "docker": False,
    "runfile_driver": False,
    "lines": {},
    "environments": [],
    "lock_wait": 1,
}
USER = pwd.getpwnam("daemon")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to act as another user")


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def add_package(path, name, installer="uv"):
    info = f"{name}-1.0.dist-info"
    files = {f"{name}/__init__.py": f"# {name}", f"{name}/version.py": "# 1.0", f"{info}/INSTALLER": installer}
    rows = []
    for file, text in files.items():
        write(path / SITE / file, text)
        digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
        rows.append(f"{file},sha256={digest},{len(text)}\n")
    write(path / SITE / info / "RECORD", "".join(rows) + f"{info}/RECORD,,\n")


def add_record(path, *packages):
    torch = {"version": "1.0", "variant": "cu118", "source": "pypi"}
    write(path / "gpulab.json", json.dumps({"format": 1, "torch": torch, "packages": packages, "files": []}))


def install_as_released(path):
    """An environment of release 0.3, which has a record and no inventory."""
    write(path / "pyvenv.cfg", "prompt = gpulab-torch")
    write(path / "bin/activate")
    (path / "lib64").symlink_to("lib")
    for name in ("torch", "numpy"):
        add_package(path, name)
    add_record(path, "numpy", "torch")
    for file in path.rglob("*"):
        os.utime(file, (1e9, 1e9), follow_symlinks=False)
    os.utime(path / "bin/activate", (1e9, 1e9 + 0.01))


def install(path):
    path.mkdir(parents=True)
    with taking_inventory(str(path), in_use=False):
        install_as_released(path)


def hand_over(folder):
    for path in (folder, *folder.rglob("*")):
        os.lchown(path, USER.pw_uid, USER.pw_gid)


@pytest.fixture
def remove(host):
    host.answer("")
    return lambda **options: purge(host.machine, {**{name: [] for name in LISTS}, **NOTHING, **options})


@pytest.fixture
def top():
    """Other users cannot enter tmp_path."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder).resolve()


@pytest.fixture
def home(top):
    (top / "home").mkdir()
    hand_over(top / "home")
    return top / "home"


@pytest.fixture
def overlay(monkeypatch):
    """Folders that are marked as lower cannot be renamed (Documentation/filesystems/overlayfs.rst)."""
    lower, rename = set(), os.rename

    def refusing(source, target, *, src_dir_fd=None, dst_dir_fd=None):
        if os.lstat(source, dir_fd=src_dir_fd).st_ino in lower:
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        rename(source, target, src_dir_fd=src_dir_fd, dst_dir_fd=dst_dir_fd)

    monkeypatch.setattr(os, "rename", refusing)
    monkeypatch.setattr(_torch_folders, "_exchange", lambda *_names: False)
    return lambda path: lower.update(os.lstat(folder).st_ino for folder, _folders, _files in os.walk(path))


@pytest.mark.parametrize("make", [install, install_as_released])
def test_an_untouched_environment_goes_whole(top, remove, make):
    make(top / "env")
    make(top / "env.gpulab-previous")
    write(top / "env" / SITE / "torch/__pycache__/version.cpython-311.pyc")
    assert remove(environments=[str(top / "env")])["kept"] == []
    assert list(top.iterdir()) == []


@pytest.mark.parametrize("make", [install, install_as_released])
@pytest.mark.parametrize("ending", ["", ".gpulab-previous", ".gpulab-new"])
def test_what_the_owner_added_or_changed_is_kept_and_the_path_is_free(top, remove, make, ending):
    path = top / f"env{ending}"
    make(path)
    add_package(top / "mine", "mine")
    add_package(path, "mine")
    own = {"thesis.txt": "a", "bin/run": "b", f"{SITE}/torch/patch.py": "c", f"{SITE}/numpy/version.py": "# 1.1"}
    own["bin/activate"] = "export DATA=/data"
    for name, text in own.items():
        write(path / name, text)
    kept = top / "env.gpulab-kept-1"
    assert remove(environments=[str(top / "env")])["kept"] == [str(kept)]
    assert files_in(kept) == own | files_in(top / "mine")
    assert not path.exists()
    assert read_more_torch(Machine(), {"torch_path": str(top / "env")})["kept"] == [str(kept)]


def test_files_that_are_not_as_their_wheel_lists_them_still_go(top, remove):
    path = top / "env"
    path.mkdir()
    with taking_inventory(str(path), in_use=False):
        for name in ("torch", "numpy"):
            add_package(path, name)
        add_record(path, "numpy", "torch")
        write(path / SITE / "numpy/version.py", "# 1.1")
        write(path / SITE / "torch/version.py", "# 2.0")
        write(path / "bin/script", "#!new")
        with (path / SITE / "numpy-1.0.dist-info/RECORD").open("a") as listing:
            listing.write("torch/version.py,sha256=another,5\n../../../bin/script,sha256=before,5\n")
    remove(environments=[str(path)])
    assert files_in(top) == {}


def test_a_record_that_a_repair_renewed_does_not_make_the_owners_work_ours(top, remove):
    install_as_released(top / "env")
    add_package(top / "env", "mine", installer="pip")
    write(top / "env" / SITE / "torch/version.py", "# 1.1")
    add_record(top / "env", "mine", "numpy", "torch")
    (kept,) = remove(environments=[str(top / "env")])["kept"]
    assert {name.split("/")[3] for name in files_in(Path(kept))} == {"mine", "mine-1.0.dist-info", "torch"}


def test_work_in_place_claims_only_what_it_installs_and_saves_what_it_overwrites(top, remove):
    path = top / "env"
    install(path)
    add_package(path, "mine")
    write(path / SITE / "numpy/version.py", "patched")
    (top / "aside").mkdir()
    with rescuing(str(path), str(top / "aside")), taking_inventory(str(path), in_use=True):
        shutil.rmtree(path / SITE / "numpy")
        add_package(path, "numpy")
        add_package(path, "scipy")
        write(path / "job.log", "written meanwhile")
    assert files_in(top / "aside") == {f"{SITE}/numpy/version.py": "patched"}
    (kept,) = remove(environments=[str(path)])["kept"]
    assert {name.removeprefix(SITE + "/").split("/")[0] for name in files_in(Path(kept))} == {
        "job.log",
        "mine",
        "mine-1.0.dist-info",
    }


def test_kept_files_never_replace_earlier_ones(top, remove):
    for text in ("first", "second"):
        install(top / "env")
        write(top / "env/notes", text)
        remove(environments=[str(top / "env")])
    assert files_in(top) == {"env.gpulab-kept-1/notes": "first", "env.gpulab-kept-2/notes": "second"}


def test_a_link_in_an_environment_is_not_followed(top, remove):
    install(top / "env")
    (top / "env/lib").rename(top / "elsewhere")
    (top / "env/lib").symlink_to(top / "elsewhere")
    before = files_in(top / "elsewhere")
    remove(environments=[str(top / "env")])
    assert files_in(top / "elsewhere") == before


def test_an_environment_of_an_images_lower_layer_is_switched_and_purged(top, remove, overlay):
    install(top / "env")
    write(top / "env/data/notes", "mine")
    overlay(top / "env")
    folders = Folders(locate(str(top / "env")), user_of(os.geteuid()))
    folders.make(STAGING)
    write(top / "env.gpulab-new/new", "new")
    folders.switch(is_occupied=True)
    assert files_in(top / "env") == {"new": "new"}
    overlay(top / "env.gpulab-previous")
    remove(environments=[str(top / "env")])
    assert files_in(top) == {"env.gpulab-kept-1/data/notes": "mine", "env.gpulab-kept-2/new": "new"}


@as_root
@pytest.mark.parametrize(("link", "path"), [("env", "env"), ("envs", "envs/deep/env")])
def test_nothing_is_created_behind_a_users_link(top, home, link, path):
    (home / link).symlink_to(top / "taken.d")
    with pytest.raises(HostError, match=f"As {USER.pw_name}, could not create"):
        Folders(locate(str(home / path)), USER).make(STAGING)
    assert list(top.iterdir()) == [home]


@as_root
def test_a_link_that_comes_after_the_look_is_not_followed_either(top, home):
    (home / "envs").mkdir()
    (top / "etc").mkdir()
    folders = Folders(locate(str(home / "envs/env")), USER)
    (home / "envs").rmdir()
    (home / "envs").symlink_to(top / "etc")
    with pytest.raises(HostError, match="could not create"):
        folders.make(STAGING)
    assert list((top / "etc").iterdir()) == []


@as_root
def test_a_users_link_does_not_purge_roots_environment_nor_spare_the_next(top, home, remove):
    install(top / "roots")
    install(top / "next")
    before = files_in(top / "roots")
    (home / "env").symlink_to(top / "roots")
    with pytest.raises(HostError, match=f"As {USER.pw_name}, could not remove"):
        remove(environments=[str(home / "env"), str(top / "next")])
    assert (files_in(top / "roots"), (top / "next").exists()) == (before, False)


@as_root
def test_roots_environment_in_a_users_folder_is_purged(home, remove):
    install_as_released(home / "env")
    remove(environments=[str(home / "env")])
    assert list(home.iterdir()) == []


@as_root
@pytest.mark.parametrize("writer", ["owner", "everyone"])
def test_a_link_to_roots_secret_is_not_read(top, writer):
    install(top / "env")
    write(top / "secret", "home = hunter2")
    (top / "secret").chmod(0o640)
    for name in ("pyvenv.cfg", f"{SITE}/torch/version.py"):
        (top / "env" / name).unlink()
        (top / "env" / name).symlink_to(top / "secret")
    if writer == "owner":
        hand_over(top / "env")
    else:
        (top / "env").chmod(0o777)
    found = read_torch(Machine(), str(top / "env"))
    assert (found["packages"], "hunter2" in str(found)) == ({"numpy": "1.0", "torch": "1.0"}, False)
    assert (os.geteuid(), os.getegid()) == (0, 0)


@as_root
def test_root_builds_nothing_where_others_can_write(top, home):
    (top / "shared").mkdir()
    (top / "shared").chmod(0o777)
    (home / "link").symlink_to(top)
    for path, owner, wheelhouse, told in (
        (top / "shared/env", None, None, "every user can write"),
        (home / "env", "root", None, f"the user {USER.pw_name} can write"),
        (top / "env", None, str(home), "Root does not run code from the wheelhouse"),
        (home / "link/env", "bin", None, "leads through a link"),
    ):
        with pytest.raises(HostError, match=told):
            ensure_environment({"path": str(path), "owner": owner, "wheelhouse": wheelhouse})


def test_a_toolkits_folder_stays_for_other_peoples_files(top, remove):
    write(top / "cuda/gpulab-gcc/wrapper", "mine")
    (top / "cuda/gpulab-gcc/gcc").symlink_to("/usr/bin/gcc-12")
    (top / "cuda/empty").mkdir()
    remove(paths=[str(top / "cuda/gpulab-gcc/gcc"), str(top / "cuda"), str(top / "absent/file")])
    assert [path.name for path in (top / "cuda").rglob("*")] == ["gpulab-gcc", "wrapper"]


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_a_startup_file_loses_our_line_and_nothing_else(top, remove, end):
    first, last = b"# caf\xe9 \x0c\xff\r\n", b"alias x=y"
    (top / "real").write_bytes(first + SHELL_HOOK.encode() + end + last)
    (top / "real").chmod(0o640)
    (top / "bashrc").symlink_to("real")
    remove(lines={str(top / "bashrc"): SHELL_HOOK, str(top / "absent"): SHELL_HOOK})
    assert ((top / "real").read_bytes(), (top / "real").stat().st_mode & 0o777) == (first + last, 0o640)
    assert ((top / "bashrc").is_symlink(), len(list(top.iterdir()))) == (True, 2)


@pytest.mark.parametrize(
    "own",
    [
        b'{\r\n\t"labels": ["room=caf\xe9", "\xc3\xa9"],\r\n\t"x": 1.50\r\n}',
        b'\xef\xbb\xbf{"runtimes": {"kata": {"path": "kata"}}, "a": "}"}\n',
        b"{}\n",
    ],
)
def test_dockers_settings_come_back_byte_for_byte(host, remove, own):
    host.write(DOCKER_SETTINGS)
    host.path(DOCKER_SETTINGS).write_bytes(own)
    unset = dict.fromkeys(("users", "start_docker", "restart", "files", "device_links", "cdi"), ())
    configure(host.machine, {**unset, "configure": ["docker"]})
    assert "nvidia" in json.loads(host.path(DOCKER_SETTINGS).read_bytes().decode("utf-8-sig", "replace"))["runtimes"]
    remove(docker=True)
    assert host.path(DOCKER_SETTINGS).read_bytes() == own


KEYS = st.text('ab,:{}" ', max_size=2)
VALUES = st.recursive(st.none() | st.integers() | KEYS, lambda inner: st.dictionaries(KEYS, inner, max_size=3))


@given(st.dictionaries(KEYS, VALUES, max_size=4), KEYS, VALUES, st.sampled_from([None, 0, 2]))
def test_an_edit_of_json_means_what_it_would_on_the_mapping(document, key, value, indent):
    edited = with_member(json.dumps(document, indent=indent).encode(), [key], value)
    assert json.loads(edited) == {**document, key: value}
    assert json.loads(without_member(edited, [key])) == {name: one for name, one in document.items() if name != key}


def test_a_package_that_the_owner_added_is_not_ours_to_mend(host):
    record = {"format": 1, "torch": {"version": "2.7.1", "variant": "cu126"}, "packages": ["numpy"], "files": []}
    host.write("/opt/torch/gpulab.json", json.dumps(record))
    for name in ("numpy", "mylab"):
        host.write(f"/opt/torch/lib/python3.11/site-packages/{name}-1.0.dist-info/RECORD", f"{name}/gone.py,,\n")
    assert damage(host.machine, "/opt/torch", adopted=False)["packages"] == ["numpy"]
