"""Builds and caches the read-only Debian roots that lab hosts boot from."""

import contextlib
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
PACKAGES = "systemd systemd-sysv dbus openssh-server python3 sudo ca-certificates kmod zstd"
STAND_IN = "stand-in"
STAND_IN_PROGRAMS = Path(__file__).parent / "stand_in"
STAND_IN_PACKAGES = (
    "g++ g++-11 make dkms dnf python3-dateutil python3-dbus zypper rpm createrepo-c gnupg "
    "environment-modules dpkg-repack python3-venv libxml2"
)
# Debian drops the headers of superseded kernels, so an old root could no longer build a module.
MAX_AGE_SECONDS = 14 * 24 * 3600


def run(*command):
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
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
        f"--include={PACKAGES} {STAND_IN_PACKAGES if suite == STAND_IN else 'linux-image-amd64'}",
        '--aptopt=Acquire::Check-Valid-Until "false"',
        '--aptopt=Acquire::Languages "none"',
        "--dpkgopt=force-unsafe-io",
        '--setup-hook=mkdir -p "$1/etc/initramfs-tools/conf.d"',
        f"--setup-hook=upload {settings} /etc/initramfs-tools/conf.d/lab",
        "bookworm" if suite == STAND_IN else suite,
        root,
        *debian_mirror(),
    )
    settings.unlink()


def add_simulation(root):
    release = next((path.name for path in root.glob("lib/modules/*")), "none")
    library = "/usr/local/lib/lab-uname.so"
    run("gcc", "-shared", "-fPIC", f'-DRELEASE="{release}"', "-o", f"{root}{library}", GUEST / "uname.c")
    write(root / "etc/ld.so.preload", library + "\n")
    shutil.copy(GUEST / "lab_kernel.py", root / "usr/local/sbin/lab-kernel")
    for name in ("modprobe", "rmmod"):
        shutil.copy(GUEST / "modprobe", root / "usr/local/sbin" / name)
    shutil.copy(GUEST / "lab-files", root / "usr/local/bin")
    shutil.copy(GUEST / "lab-kernel.service", root / "etc/systemd/system")
    run("chroot", root, "systemctl", "enable", "lab-kernel.service")
    run("chroot", root, "systemctl", "mask", "apt-daily.timer", "apt-daily-upgrade.timer", "fstrim.timer")


def add_stand_in_programs(root):
    shutil.copytree(STAND_IN_PROGRAMS, root / "usr/bin", dirs_exist_ok=True)
    # Debian's package of dnf's plugins will not stand beside zypper, over one file that no test needs.
    fetch = (
        "cd /tmp && apt-get update && apt-get download dnf-plugins-core && dpkg --extract dnf-*.deb / && rm dnf-*.deb"
    )
    shutil.copy("/etc/hosts", root / "etc")
    run("chroot", root, "sh", "-c", f"{fetch} && rm -r /var/lib/apt/lists/*_*")
    (root / "usr/bin/dracut").symlink_to("update-initramfs")
    write(root / "etc/rpm/macros", "%_dbpath /var/lib/rpm\n")


def add_users(root):
    for user in ("admin", "student"):
        run("chroot", root, "useradd", "--create-home", "--shell", "/bin/bash", "--password", "*", user)
        write(root / f"etc/ssh/keys/{user}", KEY.with_suffix(".pub").read_text())
    write(root / "etc/sudoers.d/admin", "Defaults !fqdn\nadmin ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    write(root / "etc/ssh/sshd_config.d/keys.conf", "AuthorizedKeysFile /etc/ssh/keys/%u\nPasswordAuthentication no\n")


def add_certificates(root):
    shutil.copytree("/usr/local/share/ca-certificates", root / "usr/local/share/ca-certificates", dirs_exist_ok=True)
    run("chroot", root, "update-ca-certificates")


@contextlib.contextmanager
def building(what):
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{what}.lock" if what else CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def recipe_id(suite):
    folders = [GUEST, *[STAND_IN_PROGRAMS] * (suite == STAND_IN)]
    files = [Path(__file__), *sorted(path for folder in folders for path in folder.iterdir() if path.is_file())]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:10]


def ensure_root(suite):
    roots = CACHE / "roots"
    roots.mkdir(parents=True, exist_ok=True)
    root = roots / f"{suite}-{recipe_id(suite)}-{int(time.time() // MAX_AGE_SECONDS)}"
    with building(None):
        if not KEY.exists():
            shutil.rmtree(roots)
            roots.mkdir()
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", KEY)
    with building(suite):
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
            if suite == STAND_IN:
                add_stand_in_programs(partial)
            partial.rename(root)
    return root
