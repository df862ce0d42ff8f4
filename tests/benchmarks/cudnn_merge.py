"""Times the module cudnn_merge against `tar -xJf`, each as a process of its own, at two sizes."""

import json
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from support.archives import header

TOP = "cudnn-linux-x86_64-9.10.2.21_cuda12-archive"
BLOCK_BYTES = 8 << 20
BLOCKS = (12, 120)
ROUNDS = 3
MODULE = "ansible_collections.gpulab.cuda.plugins.modules.cudnn_merge"


def machine_code():
    """Packs about as well as cuDNN does."""
    files = sorted(Path(os.__file__).parent.glob("lib-dynload/*.so")) + sorted(Path("/usr/bin").glob("[a-z]*"))
    content = b""
    while len(content) < BLOCK_BYTES:
        content += path.read_bytes() if (path := files.pop(0)).is_file() and not path.is_symlink() else b""
    return b"\0" * 64 + content[: BLOCK_BYTES - 64]


def write_archive(path, packed_block, blocks):
    """xz streams can be joined, which spares packing a gigabyte."""

    def entry(name, size):
        info = tarfile.TarInfo(f"{TOP}/{name}")
        info.size = size
        return info.tobuf()

    text = header("9.10.2").ljust(tarfile.BLOCKSIZE)
    with open(path, "wb") as file:
        file.write(lzma.compress(entry("include/cudnn_version.h", len(text)) + text))
        for name in ("libcudnn", "libcudnn_graph", "libcudnn_ops"):
            file.write(lzma.compress(entry(f"lib/{name}.so.9.10.2", blocks // 3 * BLOCK_BYTES)))
            file.write(packed_block * (blocks // 3))
        file.write(lzma.compress(bytes(tarfile.RECORDSIZE)))


def measure(*command):
    """Seconds on the clock and of CPU, and peak MB. A process starts with its parent's peak, hence the small one."""
    script = "import os, sys; print(*os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2][:3])"
    started = time.monotonic()
    output = subprocess.check_output([sys.executable, "-S", "-c", script, *map(str, command)], text=True)
    user, system, peak = map(float, output.splitlines()[-1].split())
    return time.monotonic() - started, user + system, peak / 1024, output


def compare(folder, archive):
    dest, arguments = folder / "dest", folder / "arguments.json"
    arguments.write_text(json.dumps({"ANSIBLE_MODULE_ARGS": {"src": str(archive), "dest": str(dest)}}))
    merge = (sys.executable, "-m", MODULE, arguments)
    commands = {"tar -xJf": ("tar", "-xJf", archive, "-C", dest), "merge": merge, "no change": merge}
    runs = {label: [] for label in commands}
    for _round in range(ROUNDS):
        for label, command in commands.items():
            if label != "no change":
                shutil.rmtree(dest, ignore_errors=True)
                dest.mkdir()
            *figures, output = measure(*command)
            assert command is not merge or f'"changed": {json.dumps(label == "merge")}' in output, output
            runs[label].append(figures)
    return {
        label: (*map(min, list(zip(*one, strict=True))[:2]), max(run[2] for run in one)) for label, one in runs.items()
    }


def main():
    packed_block = lzma.compress(machine_code())
    print(f"Best of {ROUNDS} rounds, with the interpreter's start. Ratios are to tar in this run.")
    for blocks in BLOCKS:
        with tempfile.TemporaryDirectory() as folder:
            archive = Path(folder, "cudnn.tar.xz")
            write_archive(archive, packed_block, blocks)
            print(f"{blocks * BLOCK_BYTES / 1e6:.0f} MB unpacked, {archive.stat().st_size / 1e6:.0f} MB packed")
            results = compare(Path(folder), archive)
        tar_clock, tar_cpu, _peak = results["tar -xJf"]
        for label, (clock, cpu, peak) in results.items():
            print(
                f"  {label:10} clock {clock:6.2f} s ({clock / tar_clock:.2f} x)  "
                f"CPU {cpu:6.2f} s ({cpu / tar_cpu:.2f} x)  peak {peak:4.0f} MB"
            )


if __name__ == "__main__":
    main()
