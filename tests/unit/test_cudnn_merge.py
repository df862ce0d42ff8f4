import hashlib
import itertools
import json
import os
import shutil

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils import _cudnn_archive, _cudnn_merge
from ansible_collections.gpulab.cuda.plugins.module_utils._errors import HostError
from support.archives import cudnn_entries, write_tar, write_zip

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


def test_a_run_that_is_killed_at_any_move_is_completed_by_the_next(tmp_path, toolkit, eight, nine, monkeypatch):
    merge(eight, toolkit)
    expected = shutil.copytree(toolkit, tmp_path / "expected", symlinks=True)
    merge(nine, expected)
    for fatal in range(7):
        copy = shutil.copytree(toolkit, tmp_path / str(fatal), symlinks=True)
        moves, move = itertools.count(), shutil.move
        with monkeypatch.context() as patch:
            patch.setattr(
                shutil,
                "move",
                lambda *paths, moves=moves, move=move, fatal=fatal: move(*paths) if next(moves) < fatal else 1 / 0,
            )
            with pytest.raises(ZeroDivisionError):
                merge(nine, copy)
        assert merge(nine, copy)["changed"]
        assert tree(copy) == tree(expected)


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


def test_checksums(toolkit, nine):
    with pytest.raises(HostError, match="was expected"):
        merge(nine, toolkit, checksum="sha256:" + "0" * 64)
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
