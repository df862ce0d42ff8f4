import hashlib
import itertools
import json
import os
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpulab.cuda.plugins.module_utils._cudnn import archive as _cudnn_archive
from ansible_collections.gpulab.cuda.plugins.module_utils._cudnn import merge as _cudnn_merge
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from support.archives import HardLink, cudnn_entries, write_tar, write_zip

ENTRIES = cudnn_entries("9.10.2", "cudnn-linux-x86_64-9.10.2.21_cuda11-archive", "lib")
TOP = "cudnn-linux-x86_64-9.10.2.21_cuda11-archive"


def merge(src, dest, check_mode=False, **options):
    return _cudnn_merge.merge_cudnn(
        {"src": str(src), "dest": str(dest), "checksum": None, "state": "present", **options}, check_mode
    )


def tree(root):
    return {
        str(path.relative_to(root)): os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()
        for path in root.rglob("*")
    }


@pytest.fixture
def toolkit(tmp_path):
    root = tmp_path / "cuda 11.8"
    for folder, link in (("include", "include"), ("lib", "lib64")):
        (root / "targets/x86_64-linux" / folder).mkdir(parents=True)
        (root / link).symlink_to(f"targets/x86_64-linux/{folder}")
    (root / "include/cuda.h").write_text("#define CUDA_VERSION 11080\n")
    return root


@pytest.fixture
def nine(tmp_path):
    return write_tar(tmp_path / "nine.tar.xz", ENTRIES)


@pytest.fixture
def eight(tmp_path):
    return write_tar(tmp_path / "cudnn-11.0-linux-x64-v8.0.5.39.tgz", cudnn_entries("8.0.5", "cuda", "lib64"))


@pytest.mark.parametrize(
    ("name", "write", "version", "top", "libraries", "links"),
    [
        ("download (1).solitairetheme8", write_tar, "7.6.5", "cuda", "lib64", True),
        ("cudnn.tar.xz", write_tar, "9.10.2", TOP, "lib", True),
        ("nvidia_cudnn_cu11-8.5.0.96-py3-none-any.whl", write_zip, "8.5.0", "nvidia/cudnn", "lib", False),
    ],
)
def test_each_layout_merges_with_its_links_and_comes_out_again(
    tmp_path, toolkit, name, write, version, top, libraries, links
):
    archive = write(tmp_path / name, cudnn_entries(version, top, libraries, links))
    before = tree(toolkit)
    assert merge(archive, toolkit)["version"] == version
    assert (toolkit / "lib64").is_symlink()
    assert (toolkit / "lib64/libcudnn.so").is_symlink()
    assert (toolkit / "lib64/libcudnn.so").read_bytes().startswith(f"cudnn {version}".encode())
    assert not merge(archive, toolkit)["changed"]
    assert merge(None, toolkit, state="absent")["changed"]
    assert tree(toolkit) == before


def test_another_version_leaves_nothing_of_the_old_one(toolkit, eight, nine):
    merge(eight, toolkit)
    merge(nine, toolkit)
    assert not [name for name in tree(toolkit) if ".so.8" in name or "ops_infer" in name]


def test_a_cudnn_that_was_there_comes_back(toolkit, eight, nine):
    for name in ("lib64/libcudnn.so", "lib64/libcudnn.so.7", "include/cudnn.h"):
        (toolkit / name).write_text("theirs")
    before = tree(toolkit)
    merge(eight, toolkit)
    merge(nine, toolkit)
    assert not (toolkit / "lib64/libcudnn.so.7").exists()
    merge(None, toolkit, state="absent")
    assert tree(toolkit) == before


@pytest.mark.parametrize("name", ["lib64/libcudnn.so", "lib64/libcudnn_graph.so.9.10.2", ".gpulab-cudnn/manifest.json"])
def test_damage_is_mended(toolkit, nine, name):
    merge(nine, toolkit)
    whole = tree(toolkit)
    (toolkit / name).unlink()
    assert merge(nine, toolkit)["changed"]
    assert tree(toolkit) == whole


def test_check_mode_tells_the_change_and_makes_none(toolkit, nine):
    before = tree(toolkit)
    result = merge(nine, toolkit, check_mode=True)
    assert (result["changed"], result["version"], tree(toolkit)) == (True, "9.10.2", before)
    assert "lib64/libcudnn.so.9.10.2\n" in result["diff"]["after"]


def killed_at(fatal, work):
    """Whether a child that does the work was killed before its change number `fatal` to the file system."""
    pid = os.fork()
    if not pid:
        calls = itertools.count()
        for name in ("rename", "replace", "unlink", "mkdir", "rmdir", "symlink"):

            def change(*paths, real=getattr(os, name), **options):  # noqa: B008
                return real(*paths, **options) if next(calls) < fatal else os._exit(9)

            setattr(os, name, change)
        os.fsync = lambda _handle: None
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, 9)
    return status == 9


@pytest.mark.parametrize(("first", "state"), [(False, "present"), (True, "present"), (True, "absent")])
def test_a_run_that_is_killed_at_any_point_is_completed_and_loses_nothing(tmp_path, toolkit, eight, nine, first, state):
    for name in ("lib64/libcudnn.so", "lib64/libcudnn.so.7"):
        (toolkit / name).write_text("theirs")
    original = tree(toolkit)
    if first:
        merge(eight, toolkit)
    expected = shutil.copytree(toolkit, tmp_path / "expected", symlinks=True)
    merge(nine, expected, state=state)
    for fatal in itertools.count():
        copy = shutil.copytree(toolkit, tmp_path / str(fatal), symlinks=True)
        if not killed_at(fatal, lambda copy=copy: merge(nine, copy, state=state)):
            break
        merge(nine, copy, state=state)
        assert tree(copy) == tree(expected), fatal
        merge(None, copy, state="absent")
        assert tree(copy) == original, fatal
    assert fatal > 10


def test_a_library_that_was_overwritten_at_the_same_size_is_mended_and_a_touched_one_is_not(toolkit, nine):
    merge(nine, toolkit)
    library = toolkit / "lib64/libcudnn.so.9.10.2"
    whole = library.read_bytes()
    library.touch()
    assert not merge(nine, toolkit)["changed"]
    library.write_bytes(bytes(len(whole)))
    assert (merge(nine, toolkit)["changed"], library.read_bytes()) == (True, whole)


def test_what_was_displaced_survives_the_loss_of_the_manifest(toolkit, nine):
    (toolkit / "include/cudnn_version.h").write_text("theirs")
    before = tree(toolkit)
    merge(nine, toolkit)
    (toolkit / ".gpulab-cudnn/manifest.json").unlink()
    merge(nine, toolkit)
    merge(None, toolkit, state="absent")
    assert tree(toolkit) == before


def test_a_merge_that_changes_nothing_does_not_unpack(toolkit, nine, monkeypatch):
    merge(nine, toolkit)
    monkeypatch.setattr(_cudnn_merge, "Unpacked", None)
    os.utime(nine, (1, 1))
    assert not merge(nine, toolkit)["changed"]


NAMES = (
    st.lists(
        st.sampled_from(
            ["..", ".", "", "lib", "lib64", "include", "outside", "libcudnn.so", "libcudnn_a.so.9", "cudnn.h"]
        ),
        min_size=1,
        max_size=4,
    )
    .map("/".join)
    .filter(bool)
)
PLACED = st.sampled_from([f"{TOP}/lib/libcudnn_a.so", f"{TOP}/lib/libcudnn_a.so.9", f"{TOP}/include/cudnn.h"])
ODD_ENTRIES = st.dictionaries(NAMES | PLACED, st.just(b"x") | NAMES | NAMES.map(HardLink), max_size=3)


@settings(max_examples=80)
@given(ODD_ENTRIES, st.booleans(), st.booleans())
def test_nothing_is_ever_written_or_linked_outside_dest(tmp_path_factory, odd, odd_ones_first, as_zip):
    folder = tmp_path_factory.mktemp("world")
    dest = folder / "a/b/c/cuda"
    for parent in [dest, *dest.parents[:4]]:
        (parent / "outside").mkdir(parents=True)
    odd = {(f"{folder}{name}" if name.startswith("/") else name): content for name, content in odd.items()}
    archive = (write_zip if as_zip else write_tar)(folder / "x.tar", odd | ENTRIES if odd_ones_first else ENTRIES | odd)
    before = tree(folder)
    try:
        merge(archive, dest)
    except HostError:
        assert tree(folder) == before
        return
    changed = {name for name, content in tree(folder).items() if before.get(name) != content}
    assert before.keys() <= tree(folder).keys()
    assert all(dest in (folder / name).resolve(strict=True).parents for name in changed)


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])
    return path


def text_file(path, text):
    path.write_text(text)
    return path


ARM_LIBRARY = b"\x7fELF" + bytes(14) + (b"\xb7\x00" if os.uname().machine == "x86_64" else b"\x3e\x00")
REFUSALS = {
    "for CUDA 12": lambda path: write_tar(path, cudnn_entries("9.10.2", TOP.replace("cuda11", "cuda12"), "lib")),
    "for Windows": lambda path: write_zip(path, {"cuda/bin/cudnn64_8.dll": b"MZ"}),
    "this host needs the archive": lambda path: write_tar(
        path, {**ENTRIES, f"{TOP}/lib/libcudnn.so.9.10.2": ARM_LIBRARY}
    ),
    "login page": lambda path: text_file(path, "\n<!DOCTYPE html><title>Log in</title>"),
    "is cut off": lambda path: cut(write_tar(path, ENTRIES), -6),
    "cut off, or": lambda path: cut(write_tar(path.with_suffix(".tar"), ENTRIES), 2048),
    "or is no .tgz": lambda path: text_file(path, ""),
    "leaves its folder, '../": lambda path: write_tar(path, {**ENTRIES, "../lib/libcudnn.so.1": b"x"}),
    "leaves its folder, 'a/": lambda path: write_tar(path, {**ENTRIES, "a/lib/libcudnn.so": "/etc/passwd"}),
    "leaves its folder, 'b'": lambda path: write_tar(path, {**ENTRIES, "b": "../.."}),
    "leads to no file": lambda path: write_tar(path, {**ENTRIES, f"{TOP}/lib/libcudnn_a.so": HardLink(f"{TOP}/..")}),
    "for macOS": lambda path: write_tar(path, {"cuda/lib/libcudnn.7.dylib": b"x"}),
    "is a package": lambda path: text_file(path, "!<arch>\ndebian-binary"),
    "lacks cuDNN's headers": lambda path: write_tar(path, {"notes.txt": b"x"}),
    "10,000 entries": lambda path: write_zip(path, {str(number): b"" for number in range(10001)}),
    "no file on the host": lambda path: path,
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_archive_is_refused_with_the_toolkit_unchanged(tmp_path, toolkit, eight, message):
    merge(eight, toolkit)
    before = tree(toolkit)
    with pytest.raises(HostError, match=message):
        merge(REFUSALS[message](tmp_path / "bad.tgz"), toolkit)
    assert tree(toolkit) == before


def test_the_limit_of_size(toolkit, nine, monkeypatch):
    monkeypatch.setattr(_cudnn_archive, "MAX_BYTES", 1000)
    with pytest.raises(HostError, match="more than 20 GB"):
        merge(nine, toolkit)


def test_too_little_disk(toolkit, nine, monkeypatch):
    before = tree(toolkit)
    monkeypatch.setattr(shutil, "disk_usage", lambda _folder: SimpleNamespace(free=1 << 20))
    with pytest.raises(HostError, match="has 1 MB free"):
        merge(nine, toolkit)
    assert tree(toolkit) == before


def test_another_version_than_was_expected(toolkit, nine):
    with pytest.raises(HostError, match=r"is cuDNN 9.10.2, and 9.1 was expected"):
        merge(nine, toolkit, version="9.1")
    assert merge(nine, toolkit, version="9.10.2.21")["changed"]


def test_checksums(toolkit, nine):
    before = tree(toolkit)
    with pytest.raises(HostError, match="was expected"):
        merge(nine, toolkit, checksum="sha256:" + "0" * 64)
    assert tree(toolkit) == before
    assert merge(nine, toolkit, checksum=" SHA256:" + hashlib.sha256(nine.read_bytes()).hexdigest().upper())["changed"]


def test_a_manifest_of_format_1_is_understood(toolkit):
    before = tree(toolkit)
    (toolkit / "lib64/libcudnn.so.9").write_text("x")
    (toolkit / ".gpulab-cudnn").mkdir()
    manifest = {
        "format": 1,
        "complete": True,
        "version": "9.1.0",
        "files": {"lib64/libcudnn.so.9": {"size": 1}},
        "displaced": [],
        "created": [],
    }
    (toolkit / ".gpulab-cudnn/manifest.json").write_text(json.dumps(manifest))
    merge(None, toolkit, state="absent")
    assert tree(toolkit) == before
