"""Archives that would take all memory, disk or time are refused by a module that has little of each."""

import gzip
import json
import lzma
import resource
import struct
import subprocess
import sys
import tarfile
import tempfile
import zlib
from pathlib import Path

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._cudnn.merge import merge_cudnn
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from lab.driving import CHECKOUT
from support.archives import cudnn_entries, write_tar, write_zip

MODULE = "ansible_collections.gpulab.cuda.plugins.modules.cudnn_merge"
CAPS = {resource.RLIMIT_AS: 200 << 20, resource.RLIMIT_CPU: 10, resource.RLIMIT_FSIZE: 10 << 20}
ZEROS = gzip.compress(bytes(16 << 20))
TOO_LARGE = "more than 20 GB or 10,000 entries"


def entry(name, size, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo(name)
    info.size, info.type = size, kind
    return gzip.compress(info.tobuf(tarfile.GNU_FORMAT))


def with_a_dictionary_of_1_5_gb(_path):
    packed = bytearray(lzma.compress(bytes(1024)))
    packed[16] = 37
    packed[20:24] = struct.pack("<I", zlib.crc32(packed[12:20]))
    return bytes(packed)


def whole(path):
    return write_tar(path, cudnn_entries("9.1.0", "cuda", "lib")).read_bytes()


OVERSIZED = {
    "a library of 21 GB": (lambda _path: entry("cuda/lib/libcudnn.so.9", 21 * 10**9) + ZEROS * 1300, TOO_LARGE),
    "a million entries": (lambda _path: entry("cuda/empty", 0) * 10**6, TOO_LARGE),
    "a name of 1 GB": (lambda _path: entry("x", 1 << 30, tarfile.GNUTYPE_LONGNAME) + ZEROS * 64, TOO_LARGE),
    "attributes of 1 GB": (lambda _path: entry("x", 1 << 30, tarfile.XHDTYPE) + ZEROS * 64, TOO_LARGE),
    "30 GB after the end": (lambda path: whole(path) + ZEROS * 2000, TOO_LARGE),
    "a zip of 80,000 entries": (
        lambda path: write_zip(path, dict.fromkeys(map(str, range(80000)), "")).read_bytes(),
        TOO_LARGE,
    ),
    "a huge xz dictionary": (with_a_dictionary_of_1_5_gb, "Memory usage limit"),
}


def merge_under_caps(folder, content):
    (folder / "archive").write_bytes(content)
    (folder / "cuda").mkdir()
    arguments = {"ANSIBLE_MODULE_ARGS": {"src": str(folder / "archive"), "dest": str(folder / "cuda")}}
    done = subprocess.run(
        [sys.executable, "-B", "-m", MODULE],
        input=json.dumps(arguments),
        cwd=CHECKOUT / "collections",
        preexec_fn=lambda: [resource.setrlimit(kind, (cap, cap)) for kind, cap in CAPS.items()],
        capture_output=True,
        text=True,
        check=False,
    )
    return json.loads(done.stdout)


def test_the_caps_leave_room_for_a_real_merge(tmp_path):
    assert merge_under_caps(tmp_path, whole(tmp_path / "whole"))["version"] == "9.1.0"


@pytest.mark.parametrize("name", OVERSIZED)
def test_an_oversized_archive_is_refused_under_caps_on_memory_and_time(tmp_path, name):
    make, message = OVERSIZED[name]
    assert message in merge_under_caps(tmp_path, make(tmp_path / "scratch"))["msg"]
    assert list((tmp_path / "cuda").iterdir()) == []


def test_an_old_archive_whose_names_tell_no_cuda_is_asked_for_it(tmp_path):
    source = "long cudnnGetCudartVersion(void) { return 11000; }"
    subprocess.run(["gcc", "-shared", "-xc", "-o", tmp_path / "library", "-"], input=source, text=True, check=True)
    entries = cudnn_entries("8.0.5", "cuda", "lib64")
    entries["cuda/lib64/libcudnn_ops_infer.so.8.0.5"] = (tmp_path / "library").read_bytes()
    with tempfile.TemporaryDirectory() as toolkit:
        # Open to all, as a toolkit is.
        Path(toolkit).chmod(0o755)
        Path(toolkit, "version.txt").write_text("CUDA Version 10.2.89")
        options = {"src": str(write_tar(tmp_path / "download", entries)), "dest": toolkit}
        with pytest.raises(HostError, match="is cuDNN for CUDA 11"):
            merge_cudnn({**options, "checksum": None, "state": "present"}, False)
