"""apptainer_nv.py APPTAINER SMI: `--nv` puts the driver into a container, and nvidia-smi sees a card from there.

The container is an empty folder with the host's own programs bound into it, so that no image is downloaded.
"""

import os
import subprocess
import sys
import tempfile

INSIDE = """
for library in libcuda.so.1 libnvidia-ml.so.1; do
    [ -e /.singularity.d/libs/$library ] || { echo "--nv does not put $library into the container"; exit 1; }
done
exec "$0" -L
"""


def main(apptainer: str, smi: str) -> None:
    root = tempfile.mkdtemp()
    os.chmod(root, 0o755)
    for name in ("etc", "tmp", "proc", "sys", "dev", ".singularity.d/libs"):
        os.makedirs(f"{root}/{name}")
    binds = []
    for path in filter(os.path.exists, ("/usr", "/bin", "/lib", "/lib64")):
        if os.path.islink(path):
            os.symlink(os.readlink(path), root + path)
        else:
            os.mkdir(root + path)
            binds.append(f"--bind={path}:{path}:ro")
    command = [
        apptainer,
        "--silent",
        "exec",
        "--nv",
        "--no-home",
        "--pwd=/",
        *binds,
        root,
        "/bin/sh",
        "-c",
        INSIDE,
        smi,
    ]
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(sys.argv[1], os.path.realpath(sys.argv[2]))
