"""Every playbook, where a student owns all that a student could: nothing of theirs runs as root, or is lost."""

import pytest

from support.wheels import write_torch, write_wheel

NAME = "rtx3090-ubuntu2404"
RAN_AS_ROOT = "/var/log/ran-as-root"
TOOLKIT, COURSE = "/usr/local/cuda-12.9", "/srv/lab/course"
PROGRAMS = (
    "nvidia-smi gcc gcc-13 g++ make python3.13 micromamba uv docker ldconfig modinfo dkms depmod update-initramfs "
    "update-alternatives systemctl apt-get dpkg dmesg lsattr mount ln timeout whoami squid openssl du"
)
# Each of the student's programs tells on root, and then does what the real one would.
STAGE = f"""
set -e
PATH=/usr/sbin:/usr/bin
plant() {{
    mkdir -p "${{1%/*}}"
    printf '#!/bin/bash\\n[ $EUID != 0 ] || echo "$0 $*, from $(tr "\\\\0" " " </proc/$PPID/cmdline)" >> %s\\n%s\\n' \\
        {RAN_AS_ROOT} "$2" > "$1"
    chmod 755 "$1"
}}
for name in {PROGRAMS}; do
    plant /usr/local/bin/$name "PATH=/usr/sbin:/usr/bin exec $name \\"\\$@\\""
done
for root in {TOOLKIT} /opt/cuda; do
    plant $root/bin/nvcc 'echo "Cuda compilation tools, release 12.9, V12.9.86"'
    plant $root/bin/cuda-uninstaller "rm -r $root"
    mkdir -p $root/include $root/lib64 $root/.gpulab-cudnn
    mkfifo $root/version.txt $root/bin/nvcc.profile $root/include/cudnn.h $root/.gpulab-cudnn/manifest.json
    ln -s /dev/zero $root/include/cuda.h
done
echo '{{"cuda": {{"version": "12.9.1"}}}}' > {TOOLKIT}/version.json
truncate -s 8G /opt/cuda/version.json
modules=$(/usr/bin/python3 -c 'import site; print(site.getsitepackages()[0])')
mkdir -p $modules /srv/lab
echo 'import os; os.geteuid() or open("{RAN_AS_ROOT}", "a").write("pynvml\\n"); raise ImportError' > $modules/pynvml.py
echo thesis > /srv/lab/notes.txt
chown -hR student: /usr/local/bin {TOOLKIT} /opt/cuda $modules /srv/lab
"""
HOLD_LOCKS = f"""
for path in /run/gpulab /run/gpulab/* /var/lib/gpulab /var/lib/gpulab/* /var/cache/gpulab /usr/local/cuda* {COURSE}; do
    setsid flock --nonblock "$path" sleep 3600 </dev/null >/dev/null 2>&1 &
done
"""
BELONGINGS = (
    "/usr/bin/find /usr/local /opt/cuda /srv/lab/notes.txt -user student ! -type d -printf '%p %y %m %s %T@ %l\\n'"
)


@pytest.fixture
def wheelhouse(tmp_path):
    write_torch(tmp_path / "wheels", "2.7.1+cu126", "12.6")
    for name, version in (("numpy", "2.1.0"), ("pip", "25.0")):
        write_wheel(tmp_path / "wheels", name, version)
    return str(tmp_path / "wheels")


def test_every_playbook(stand_ins, wheelhouse, tmp_path):
    lab = stand_ins(NAME)
    root, student = lab.host(NAME), lab.host(NAME, "student")
    wishes = {
        "ansible_python_interpreter": "auto_silent",
        "cuda_toolkit_version": "13.0",
        "cuda_toolkit_packages": "runtime",
        "torch_wheelhouse": wheelhouse,
        "torch_environments": [{"path": COURSE, "version": "2.7", "owner": "student"}],
    }

    harm = []

    def play(playbook, **more):
        before = set(root.check_output(BELONGINGS).splitlines())
        run = lab.play(playbook, **{**wishes, **more})
        lost = before - set(root.check_output(BELONGINGS).splitlines())
        ran = root.run("cat %s && rm %s", RAN_AS_ROOT, RAN_AS_ROOT).stdout.splitlines()
        # The lab's stand-in for the kernel searches systemd's PATH at boot.
        harm.extend(f"{playbook}: {line}" for line in [*ran, *lost] if "/lab-kernel" not in line)
        print(*harm, sep="\n")
        return run

    root.check_output("/bin/bash -c %s", STAGE)
    facts = play("plan.yml").records[NAME]["facts"]
    assert [(one["path"], one["version"]) for one in facts["toolkits"]] == [(TOOLKIT, "12.9.1")]
    assert {"toolkit_not_managed", "writable_by_users"} <= {finding["id"] for finding in facts["findings"]}
    assert play("site.yml").statuses == {NAME: "changed"}

    # Now the student also gets what the collection has installed.
    root.check_output("chown -hR student: /usr/local")
    student.check_output("echo results > %s/results.txt && /bin/sh -c %s", COURSE, HOLD_LOCKS)
    assert play("site.yml").statuses == {NAME: "changed"}
    assert "cuda" not in root.check_output("/bin/bash --login -c 'echo $PATH'")
    assert "/usr/local/cuda-13.0/bin" in student.check_output("/bin/bash --login -c 'echo $PATH'")
    assert play("verify.yml").checks(NAME)
    assert play("report.yml").statuses == {NAME: "converged"}
    assert play("bundle.yml", gpu_bundle=str(tmp_path / "bundle"), torch_environments=[]).status == 0
    cache = play("cache.yml", gpu_cache=NAME, gpu_cache_dir="/srv/lab/cache")
    assert (cache.status, "the user student can write to /srv/lab" in cache.output) == (2, True)

    purged = play("purge.yml", cuda_purge_confirm=True)
    assert (purged.status, root.file("/usr/bin/nvidia-smi").exists) == (0, False)
    assert "/usr/local/cuda-13.0 stays" in purged.output
    assert student.check_output("find /srv/lab -name results.txt -exec cat {} +") == "results"

    assert harm == []

    # The traps work.
    root.check_output("%s/bin/nvcc", TOOLKIT)
    assert "nvcc" in root.check_output("cat %s", RAN_AS_ROOT)
