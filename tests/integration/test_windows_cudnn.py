"""The PowerShell twin of cudnn_merge, under PowerShell 7, on paths with spaces and brackets."""

import hashlib
import json
import os
import struct

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._cudnn.manifest import MANIFEST
from ansible_collections.gpulab.cuda.plugins.module_utils._host.shape import FORMAT
from support.archives import cudnn_entries as linux_entries
from support.archives import write_tar, write_zip
from support.windows.fixtures import runner_fixture  # noqa: F401
from support.windows.machine import CUDA, Machine
from support.windows.vendors import cudnn_entries

ROOT = rf"{CUDA}\v12.8"
NINE = "cudnn-windows-x86_64-9.10.2.21_cuda12-archive"


class Toolkit:
    def __init__(self, folder, runner):
        self.machine, self._runner = Machine(folder), runner
        self.root = self.machine.write(rf"{ROOT}\include\cuda.h", "#define CUDA_VERSION 12080\r\n").parent.parent
        self.machine.write(rf"{ROOT}\bin\nvcc.exe", "nvcc")
        self.machine.save()

    def archive(self, entries, name="cudnn [1].zip", write=write_zip):
        write(self.machine.path(rf"C:\My Downloads\{name}"), entries)
        return rf"C:\My Downloads\{name}"

    def merge(self, src=None, **options):
        return self._runner.run_own(self.machine.folder, "win_cudnn_merge", {"src": src, "dest": ROOT, **options})

    def tree(self):
        return {str(one.relative_to(self.root)): one.is_file() and one.read_bytes() for one in self.root.rglob("*")}

    def manifest(self):
        return json.loads((self.root / MANIFEST).read_text())


@pytest.fixture
def toolkit(tmp_path, runner):
    return Toolkit(tmp_path, runner)


@pytest.mark.parametrize(
    ("version", "top", "dlls", "libraries"),
    [
        ("7.6.5", "cuda", "bin", "lib/x64"),
        ("8.0.5", "cuda", "bin", "lib/x64"),
        ("8.4.1", "cudnn-archive", "bin", "lib"),
        ("9.10.2", NINE, "bin", "lib/x64"),
        ("9.18.0", NINE, "bin/x64", "lib/x64"),
    ],
)
def test_each_eras_layout_goes_in_and_comes_out(toolkit, version, top, dlls, libraries):
    before = toolkit.tree()
    src = toolkit.archive(cudnn_entries(version, top, dlls, libraries))
    zlib = toolkit.archive({"dll_x64/zlibwapi.dll": b"zlib"}, "zlib.zip")
    assert toolkit.merge(src, zlib=zlib)["version"] == version
    tree, manifest = toolkit.tree(), toolkit.manifest()
    assert {f"bin/cudnn64_{version[0]}.dll", "lib/x64/cudnn.lib"} <= manifest["files"].keys() <= tree.keys()
    assert ("bin/zlibwapi.dll" in tree) == (version == "8.4.1")
    keys = {"format", "complete", "version", "cuda", "source", "archive", "files", "displaced", "created"}
    assert (manifest.keys(), manifest["format"], manifest["complete"]) == (keys, FORMAT, True)
    assert toolkit.merge(src, zlib=zlib)["changed"] is False
    assert toolkit.merge(state="absent")["changed"]
    assert toolkit.tree() == before


def test_another_version_leaves_nothing_and_what_was_there_comes_back(toolkit):
    toolkit.machine.write(rf"{ROOT}\bin\cudnn64_8.dll", "by hand")
    toolkit.machine.write(rf"{ROOT}\bin\zlibwapi.dll", "by hand")
    before = toolkit.tree()
    toolkit.merge(toolkit.archive(cudnn_entries("8.9.7")))
    assert toolkit.merge(toolkit.archive(cudnn_entries("9.10.2"), "nine.zip"))["version"] == "9.10.2"
    assert not [name for name in toolkit.tree() if name.startswith("bin/") and "64_8" in name]
    toolkit.merge(state="absent")
    assert toolkit.tree() == before
    assert toolkit.merge(state="absent")["changed"] is False


def test_check_and_diff_mode(toolkit):
    before = toolkit.tree()
    result = toolkit.merge(toolkit.archive(cudnn_entries("9.10.2")), _ansible_check_mode=True, _ansible_diff=True)
    assert (result["changed"], result["diff"]["before"], toolkit.tree()) == (True, "", before)
    assert result["diff"]["after"].startswith("cuDNN 9.10.2\nbin/cudnn")


@pytest.mark.parametrize("harm", ["lost", "overwritten", "killed", "no manifest"])
def test_damage_is_mended(toolkit, harm):
    before, src = toolkit.tree(), toolkit.archive(cudnn_entries("9.10.2"))
    toolkit.merge(src)
    dll = toolkit.root / "bin/cudnn64_9.dll"
    whole = dll.read_bytes()
    if harm == "lost":
        dll.unlink()
    elif harm == "overwritten":
        dll.write_bytes(whole[::-1])
        os.utime(dll, (0, 0))
    else:
        text = json.dumps({**toolkit.manifest(), "complete": False}) if harm == "killed" else "{"
        (toolkit.root / MANIFEST).write_text(text)
    assert toolkit.merge(src)["changed"]
    assert (dll.read_bytes(), toolkit.manifest()["displaced"]) == (whole, [])
    toolkit.merge(state="absent")
    assert {name for name, content in toolkit.tree().items() if content} == {name for name in before if before[name]}


ARM = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I4sH", 0x40, b"PE\0\0", 0xAA64)
GOOD = cudnn_entries("9.10.2")


def _raw(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)


def _cut(path, entries):
    path.write_bytes(write_zip(path, entries).read_bytes()[:-200])


@pytest.mark.parametrize(
    ("entries", "write", "options", "message"),
    [
        (b"<!DOCTYPE html><title>Log in", _raw, {}, "is a web page"),
        (b"", _raw, {}, "is cut off"),
        (GOOD, _cut, {}, "is cut off"),
        (linux_entries("9.10.2", "cuda", "lib"), write_tar, {}, "needs the .zip for Windows"),
        (linux_entries("9.10.2", "cuda", "lib", links=False), write_zip, {}, "is cuDNN for Linux"),
        (cudnn_entries("9.10.2", NINE.replace("cuda12", "cuda11")), write_zip, {}, "is cuDNN for CUDA 11, and"),
        ({**GOOD, "cuda/bin/cudnn64_9.dll": ARM}, write_zip, {}, "is built for arm64"),
        ({**GOOD, "cuda\\..\\..\\bin\\cudnn_x.dll": b""}, write_zip, {}, "leaves its folder"),
        ({**GOOD, **{f"cuda/{number}": b"" for number in range(10000)}}, write_zip, {}, "10,000 entries"),
        ({name: data for name, data in GOOD.items() if "cudnn64" not in name}, write_zip, {}, "its main DLL"),
        (cudnn_entries("8.9.7"), write_zip, {}, "needs zlibwapi.dll"),
        (GOOD, write_zip, {"checksum": f"sha256:{'0' * 64}"}, "was expected. Download it again"),
        (GOOD, write_zip, {"checksum": "nonsense"}, "must look like sha256"),
        (GOOD, write_zip, {"version": "9.1"}, "is cuDNN 9.10.2, and 9.1 was expected"),
        (GOOD, write_zip, {"dest": r"C:\No such"}, "which is no folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_leaves_the_toolkit_as_it_was(toolkit, entries, write, options, message):
    toolkit.merge(toolkit.archive(cudnn_entries("9.5.0"), "first.zip"))
    before = toolkit.tree()
    result = toolkit.merge(toolkit.archive(entries, write=write), **options)
    assert message in result["msg"]
    assert (result["failed"], toolkit.tree()) == (True, before)


def test_a_wheel_with_its_checksum_and_a_later_manifest(toolkit):
    wheel = cudnn_entries("9.10.2", "nvidia/cudnn", libraries=None)
    src = toolkit.archive({**wheel, "nvidia_cudnn_cu12-9.10.2.21.dist-info/RECORD": b""}, "a.whl")
    checksum = hashlib.md5(toolkit.machine.path(src).read_bytes()).hexdigest().upper()
    assert toolkit.merge(src, checksum=checksum, version="9.10.2.21")["changed"]
    assert (toolkit.manifest()["source"], toolkit.manifest()["cuda"]) == ("pypi", "12")
    (toolkit.root / MANIFEST).write_text('{"format": 2}')
    assert "Upgrade the collection" in toolkit.merge(state="absent")["msg"]


def test_a_manifest_of_another_shape_counts_as_lost(toolkit):
    toolkit.machine.write(rf"{ROOT}\bin\cudnn64_9.dll", "theirs")
    before = toolkit.tree()
    src = toolkit.archive(cudnn_entries("9.10.2", NINE))
    toolkit.merge(src)
    whole = toolkit.manifest()
    damages = [{key: value} for key in ("files", "displaced", "archive", "version") for value in (None, 7)]
    for damage in [*damages, {"files": {"../v12.8/bin/nvcc.exe": {}}, "complete": False}]:
        (toolkit.root / MANIFEST).write_text(json.dumps({**whole, **damage}))
        assert toolkit.merge(src)["changed"], damage
        assert (toolkit.manifest()["files"].keys(), toolkit.manifest()["displaced"]) == (
            whole["files"].keys(),
            ["bin/cudnn64_9.dll"],
        )
    (toolkit.root / MANIFEST).write_text(json.dumps({**whole, "displaced": None}))
    toolkit.merge(state="absent")
    assert {name: content for name, content in toolkit.tree().items() if content} == {
        name: content for name, content in before.items() if content
    }
