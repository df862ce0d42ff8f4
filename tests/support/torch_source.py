"""A small stand-in for a torch release's source. Its setup.py needs what the real one needs, and compiles nothing."""

from .archives import write_tar

# The build stops while this file exists on the host.
OBSTACLE = "/var/tmp/stop-the-build"
SETUP = f"""
import os, pathlib, subprocess, sys, setuptools
env = os.environ
for command in ([env["CUDA_HOME"] + "/bin/nvcc"], [env["CXX"]], ["cmake"], ["ninja"]):
    subprocess.check_call([*command, "--version"])
with open("attempts", "a") as attempts:
    attempts.write("x")
if os.path.exists({OBSTACLE!r}):
    sys.exit("cc1plus: out of memory")
flags = " ".join("sm_" + one.replace(".", "") for one in env["TORCH_CUDA_ARCH_LIST"].split(";"))
gcc = subprocess.check_output([env["CXX"], "-dumpversion"], text=True).strip()
pathlib.Path("torch/version.py").write_text(
    "__version__ = %r\\ncuda = '10.2'\\nflags = %r\\nattempts = %d\\ngcc = %r\\n"
    % (env["PYTORCH_BUILD_VERSION"], flags, os.path.getsize("attempts"), gcc)
)
setuptools.setup(
    name="torch",
    version=env["PYTORCH_BUILD_VERSION"],
    packages=["torch", "torch.utils"],
    package_data={{"torch": ["lib/*.so*"]}},
)
"""
INIT = """
from types import SimpleNamespace as Names
from . import version
__version__ = version.__version__
_C = Names(_cuda_getArchFlags=lambda: version.flags)
backends = Names(cudnn=Names(version=lambda: 7605))
"""
EXTENSION_BUILDER = "named = [('Kepler', '3.5+PTX')]\nsupported_arches = ['3.5', '3.7']\n"
VISION_SETUP = """
import os, setuptools, torch.utils.cpp_extension as builder
assert os.environ["TORCH_CUDA_ARCH_LIST"] in builder.supported_arches
setuptools.setup(name="torchvision", version=os.environ["BUILD_VERSION"], packages=["torchvision"])
"""


def write_torch_source(path, extension_builder=EXTENSION_BUILDER):
    files = {"setup.py": SETUP, "torch/__init__.py": INIT, "torch/utils/__init__.py": ""}
    files["torch/utils/cpp_extension.py"] = extension_builder
    return write_tar(path, {f"pytorch/{name}": text.encode() for name, text in files.items()})


def write_vision_source(path):
    return write_tar(path, {"vision/setup.py": VISION_SETUP.encode(), "vision/torchvision/__init__.py": b""})
