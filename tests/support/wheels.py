from .archives import write_zip


def write_torch_index(folder, version, cuda):
    """A package index with one stand-in torch, which has a version and nothing else."""
    info = f"torch-{version}.dist-info"
    files = {
        "torch/__init__.py": "from . import version\n__version__ = version.__version__\n",
        "torch/version.py": f"__version__ = {version!r}\ncuda = {cuda!r}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    write_zip(folder / "torch" / f"torch-{version}-py3-none-any.whl", files)
