"""Real cuDNN releases in the layouts of their eras, and the real source files of the torch releases that get edits."""

import ast
import collections
import os
import subprocess
import sys
import warnings
import zipfile
from types import SimpleNamespace

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._cudnn.merge import merge_cudnn
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.conda import FETCH_MICROMAMBA, RATTLER
from ansible_collections.gpulab.cuda.plugins.module_utils._environments.source_edits import (
    EXTENSION_BUILDER,
    apply_edits,
)
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from lab.driving import CHECKOUT

NINE = "cudnn-linux-x86_64-9.10.2.21_cuda11-archive"
LOADS = CHECKOUT / "plugins/plugin_utils/_parts/cudnn/programs/cudnn_loads.py"


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def download(folder, requirement):
    options = ("--no-deps", "--only-binary=:all:", "--python-version=3.9", "--no-cache-dir", "--dest", folder)
    run(sys.executable, "-m", "pip", "download", *options, requirement)
    return next(folder.glob("*.whl"))


@pytest.fixture
def scratch(tmp_path):
    """For gigabytes, which pytest would keep. Open to all, as a toolkit is."""
    folder = run("mktemp", "-d").strip()
    os.chmod(folder, 0o755)
    yield tmp_path / folder
    run("rm", "-rf", folder)


def pack_eight(folder):
    """conda-forge's files, as cuda/{include,lib64} in a .tgz whose name tells nothing."""
    run(sys.executable, "-m", "pip", "install", "--target", folder / "rattler", RATTLER)
    environment = {**os.environ, "PYTHONPATH": folder / "rattler", "RATTLER_CACHE_DIR": folder / "cache"}
    run(sys.executable, "-c", FETCH_MICROMAMBA, "conda-forge", folder / "tool", env=environment)
    channel = ("--override-channels", "-c", "conda-forge", "--no-deps", "cudnn=8.0.5")
    run(folder / "tool/bin/micromamba", "create", "-qy", "-r", folder / "mamba", "-p", folder / "cuda", *channel)
    (folder / "cuda/lib").rename(folder / "cuda/lib64")
    run("tar", "-cf", "download.solitairetheme8", "-I", "gzip -1", "cuda/include", "cuda/lib64", cwd=folder)
    run("rm", "-rf", folder / "mamba", folder / "cuda")
    return folder / "download.solitairetheme8"


def pack_nine(folder, wheel):
    """The wheel's files, with the three names that each library has in NVIDIA's .tar.xz."""
    zipfile.ZipFile(wheel).extractall(folder)
    top = (folder / "nvidia/cudnn").rename(folder / NINE)
    for library in list(top.glob("lib/*.so.9")):
        library.rename(f"{library}.10.2")
        library.symlink_to(f"{library.name}.10.2")
        library.with_suffix("").symlink_to(library.name)
    run("tar", "-cf", f"{NINE}.tar.xz", "-I", "xz -0", NINE, cwd=folder)
    return folder / f"{NINE}.tar.xz"


def make_toolkit(root, cuda):
    for folder, link in (("include", "include"), ("lib", "lib64")):
        (root / "targets/x86_64-linux" / folder).mkdir(parents=True)
        (root / link).symlink_to(f"targets/x86_64-linux/{folder}")
    (root / "include/cuda.h").write_text(f"#define CUDA_VERSION {cuda}\n")
    return root


def merge(src, dest, state="present"):
    return merge_cudnn({"src": str(src), "dest": str(dest), "checksum": None, "state": state}, False)


def listing(root):
    return sorted(run("find", root, "-printf", "%P %y %m %l\n").splitlines())


def test_real_releases_merge_load_replace_each_other_and_come_out_again(scratch):
    wheel = download(scratch, "nvidia-cudnn-cu11==9.10.2.21")
    eight, nine = pack_eight(scratch), pack_nine(scratch, wheel)
    toolkit = make_toolkit(scratch / "cuda-11.8", 11080)
    before = listing(toolkit)
    for archive, version in ((eight, "8.0.5"), (nine, "9.10.2"), (eight, "8.0.5"), (wheel, "9.10.2")):
        assert merge(archive, toolkit)["version"] == version
        assert run(sys.executable, LOADS, toolkit, version) == f"cuDNN {version} loads\n"
        assert {path.name.split(".so.")[1][0] for path in toolkit.glob("lib64/*.so.*")} == {version[0]}
        assert not merge(archive, toolkit)["changed"]
    merge(None, toolkit, "absent")
    assert listing(toolkit) == before
    with pytest.raises(HostError, match="is cuDNN for CUDA 11"):
        merge(eight, make_toolkit(scratch / "cuda-10.2", 10020))


def function_of(path, name, **names):
    """One function of a real file, without the imports that would need torch's libraries."""
    (node,) = (node for node in ast.parse(path.read_text()).body if getattr(node, "name", None) == name)
    exec("from __future__ import annotations\n" + ast.unparse(node), names)
    return names[name]


def warnings_for_a_gtx_680(source):
    torch = SimpleNamespace(
        version=SimpleNamespace(cuda="10.2"),
        _C=SimpleNamespace(_cuda_getCompiledVersion=lambda: 10020),
        cuda=SimpleNamespace(get_arch_list=lambda: ["sm_30"]),
    )
    card = {"device_count": lambda: 1, "get_device_capability": lambda _: (3, 0), "get_device_name": str}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function_of(source / "torch/cuda/__init__.py", "_check_capability", torch=torch, warnings=warnings, **card)()
    return len(caught)


def nvcc_flags(source, architectures):
    system = SimpleNamespace(environ={"TORCH_CUDA_ARCH_LIST": architectures})
    return function_of(source / EXTENSION_BUILDER, "_get_cuda_arch_flags", os=system, collections=collections)()


@pytest.mark.parametrize(("release", "warns"), [("1.8.1", 1), ("1.10.2", 0)])
def test_the_edits_make_the_real_extension_builder_accept_3_0(scratch, release, warns):
    with zipfile.ZipFile(download(scratch, f"torch=={release}")) as wheel:
        wheel.extractall(scratch, [EXTENSION_BUILDER, "torch/cuda/__init__.py"])
    with pytest.raises(ValueError, match="Unknown CUDA arch"):
        nvcc_flags(scratch, "3.0")
    assert nvcc_flags(scratch, "3.5") == ["-gencode=arch=compute_35,code=sm_35"]
    assert warnings_for_a_gtx_680(scratch) == warns
    for _again in range(2):
        apply_edits(str(scratch), release, ["3.0"])
        assert nvcc_flags(scratch, "3.0") == ["-gencode=arch=compute_30,code=sm_30"]
        assert "-gencode=arch=compute_30,code=sm_30" in nvcc_flags(scratch, "Kepler")
        assert warnings_for_a_gtx_680(scratch) == 0
