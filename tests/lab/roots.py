"""Builds and caches the read-only Debian roots that lab hosts boot from."""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

CACHE = Path(os.environ.get("GPULAB_LAB_CACHE", "/var/cache/gpulab-lab"))
GUEST = Path(__file__).parent / "guest"
KEY = CACHE / "ssh-key"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
PACKAGES = "systemd systemd-sysv dbus openssh-server python3 sudo ca-certificates kmod zstd linux-image-amd64"
# Debian drops the headers of superseded kernels, so an old root could no longer build a module.
MAX_AGE_SECONDS = 14 * 24 * 3600


def run(*command):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode:
        raise SystemExit(f"lab: {' '.join(map(str, command))} failed:\n{result.stdout[-3000:]}")
    return result.stdout


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def debian_mirror():
    """This machine's own Debian mirror. Elsewhere (Ubuntu) there is none, and mmdebstrap takes its default."""
    if "GPULAB_LAB_MIRROR" in os.environ:
        return [os.environ["GPULAB_LAB_MIRROR"]]
    return run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[:1]


def bootstrap(suite, root):
    settings = root.with_suffix(".conf")
    write(settings, "MODULES=list\nCOMPRESSLEVEL=1\n")
    run(
        "mmdebstrap",
        "--variant=apt",
        f"--keyring={KEYRING}",
        f"--include={PACKAGES}",
        '--aptopt=Acquire::Check-Valid-Until "false"',
        '--aptopt=Acquire::Languages "none"',
        "--dpkgopt=force-unsafe-io",
        '--setup-hook=mkdir -p "$1/etc/initramfs-tools/conf.d"',
        f"--setup-hook=upload {settings} /etc/initramfs-tools/conf.d/lab",
        suite,
        root,
        *debian_mirror(),
    )
    settings.unlink()


def add_simulation(root):
    (release,) = (path.name for path in (root / "lib/modules").iterdir())
    library = "/usr/local/lib/lab-uname.so"
    run("gcc", "-shared", "-fPIC", f'-DRELEASE="{release}"', "-o", f"{root}{library}", GUEST / "uname.c")
    write(root / "etc/ld.so.preload", library + "\n")
    shutil.copy(GUEST / "lab_kernel.py", root / "usr/local/sbin/lab-kernel")
    shutil.copy(GUEST / "lab-files", root / "usr/local/bin")
    shutil.copy(GUEST / "lab-kernel.service", root / "etc/systemd/system")
    run("chroot", root, "systemctl", "enable", "lab-kernel.service")
    run("chroot", root, "systemctl", "mask", "apt-daily.timer", "apt-daily-upgrade.timer", "fstrim.timer")


def add_users(root):
    for user in ("admin", "student"):
        run("chroot", root, "useradd", "--create-home", "--shell", "/bin/bash", "--password", "*", user)
        write(root / f"etc/ssh/keys/{user}", KEY.with_suffix(".pub").read_text())
    write(root / "etc/sudoers.d/admin", "Defaults !fqdn\nadmin ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    write(root / "etc/ssh/sshd_config.d/keys.conf", "AuthorizedKeysFile /etc/ssh/keys/%u\nPasswordAuthentication no\n")


def add_certificates(root):
    shutil.copytree("/usr/local/share/ca-certificates", root / "usr/local/share/ca-certificates", dirs_exist_ok=True)
    run("chroot", root, "update-ca-certificates")


def recipe_id():
    files = [Path(__file__), *sorted(path for path in GUEST.iterdir() if path.is_file())]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:10]


def ensure_root(suite):
    roots = CACHE / "roots"
    roots.mkdir(parents=True, exist_ok=True)
    root = roots / f"{suite}-{recipe_id()}-{int(time.time() // MAX_AGE_SECONDS)}"
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not KEY.exists():
            shutil.rmtree(roots)
            roots.mkdir()
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", KEY)
        if not root.exists():
            print(f"lab: building a Debian {suite} root (about a minute, once)", flush=True)
            in_use = {Path(json.loads(path.read_text())["lower"]) for path in CACHE.glob("labs/*/*/host.json")}
            for stale in set(roots.glob(f"{suite}-*")) - in_use:
                run("rm", "-rf", "--one-file-system", stale)
            partial = root.with_name(root.name + "-partial")
            bootstrap(suite, partial)
            add_users(partial)
            add_certificates(partial)
            add_simulation(partial)
            partial.rename(root)
    return root
