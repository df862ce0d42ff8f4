"""Private: a toolkit as cudnn_merge sees it: its folders, its CUDA, its manifest, and moves that survive a kill."""

import contextlib
import errno
import fcntl
import json
import os
import re
import shutil
from typing import Dict, Iterator, List, Optional

from .._host import paths as _paths
from .._host.errors import HostError
from .._host.exposures import loader_exposures, loader_folders
from .._host.machine import Machine, require_trusted, write_atomically
from .._host.process import run_program
from .._host.shape import FORMAT
from .archive import place_of
from .manifest import MANIFEST, STAGING, STORE, VOID_STORE, FileEntry, Manifest, damaged_files, read_manifest

LOCK = STORE + "-lock"
DISPLACED = STORE + "/displaced"
CUDA_MAJOR = {
    "include/cuda.h": r"#\s*define\s+CUDA_VERSION\s+(\d+)\d{3}\b",
    "version.json": r'"cuda"\s*:\s*\{[^}]*"version"\s*:\s*"(\d+)',
    "version.txt": r"CUDA Version (\d+)",
}


class Toolkit:
    def __init__(self, root: str) -> None:
        if not os.path.isdir(root):
            raise HostError(f"dest is {root}, which is no folder. It must be the root of a CUDA toolkit.")
        self.root = root
        self._machine = Machine()
        self.folders = {"include": "include", "lib": "lib" if self.has("lib") and not self.has("lib64") else "lib64"}
        self.manifest = self._read_manifest()

    def path(self, name: str) -> str:
        return os.path.join(self.root, name)

    def has(self, name: str) -> bool:
        return os.path.lexists(self.path(name))

    def name_for(self, place: str) -> str:
        kind, base = place.split("/")
        return f"{self.folders[kind]}/{base}"

    def cuda_major(self) -> Optional[int]:
        root = "/usr" if os.path.realpath(self.root) == _paths.DISTRO_TOOLKIT else self.root
        found = (re.search(pattern, self._machine.read(f"{root}/{name}") or "") for name, pattern in CUDA_MAJOR.items())
        return next((int(number.group(1)) for number in found if number), None)

    def is_whole(self) -> bool:
        return bool(self.manifest and not damaged_files(self._machine, self.root, self.manifest))

    def cudnn_files(self, under: str = "") -> List[str]:
        folders = [folder for folder in self.folders.values() if os.path.isdir(self.path(os.path.join(under, folder)))]
        listed = (
            f"{folder}/{name}" for folder in folders for name in os.listdir(self.path(os.path.join(under, folder)))
        )
        return sorted(name for name in listed if place_of(name) and not self._is_folder(os.path.join(under, name)))

    def _is_folder(self, name: str) -> bool:
        return os.path.isdir(self.path(name)) and not os.path.islink(self.path(name))

    def require_trusted(self) -> None:
        folders = [*self.folders.values(), *(f"{DISPLACED}/{folder}" for folder in self.folders.values())]
        for name in ("", MANIFEST, STAGING, LOCK, *folders):
            require_trusted(self._machine.exposure(self.path(name)), f"Root changes no cuDNN in {self.root}")

    def _read_manifest(self) -> Optional[Manifest]:
        """Where the store has lost its manifest, the cuDNN beside it is still ours."""
        if self.has(VOID_STORE):
            return None
        manifest = read_manifest(self._machine, self.root)
        if manifest:
            # Whatever the store holds is someone's, listed or not.
            return {**manifest, "displaced": sorted({*manifest["displaced"], *self.cudnn_files(DISPLACED)})}
        if not self.has(STORE):
            return None
        files: Dict[str, FileEntry] = {name: {} for name in self.cudnn_files()}
        lost: Manifest = {"format": FORMAT, "complete": False, "version": None, "created": []}
        return {**lost, "files": files, "displaced": self.cudnn_files(DISPLACED)}

    def save(self, manifest: Manifest) -> None:
        """No folder is ever renamed, which an overlay may refuse. An empty store would claim someone else's cuDNN."""
        write_atomically(self.path(f"{STAGING}/{MANIFEST}"), json.dumps(manifest, indent=1, sort_keys=True) + "\n")
        if not self.has(STORE):
            self.void_store()
        self.move(f"{STAGING}/{MANIFEST}", MANIFEST)
        self.remove(VOID_STORE)
        self.manifest = manifest

    def void_store(self) -> None:
        write_atomically(self.path(VOID_STORE), "")

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self.path(name))

    def move(self, source: str, target: str) -> None:
        os.makedirs(os.path.dirname(self.path(target)), exist_ok=True)
        try:
            os.replace(self.path(source), self.path(target))
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            partial = os.path.join(os.path.dirname(target), STAGING)
            self.remove(partial)
            shutil.copy2(self.path(source), self.path(partial), follow_symlinks=False)
            os.replace(self.path(partial), self.path(target))
            self.remove(source)

    def clear_staging(self) -> None:
        if self.has(VOID_STORE) and self.has(STORE):
            shutil.rmtree(self.path(STORE))
        shutil.rmtree(self.path(STAGING), ignore_errors=True)

    def refresh_loader_cache(self) -> None:
        """NVIDIA's own installers put the toolkit on the loader's path."""
        listed = map(os.path.realpath, loader_folders(self._machine))
        if os.path.realpath(self.path(self.folders["lib"])) in listed and not loader_exposures(self._machine):
            run_program(["ldconfig"], 120)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """On a file that only the caller can open, since whoever can open a file can hold its lock."""
        while True:
            with open(os.open(self.path(LOCK), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                # The run that held it before has removed it.
                if not os.fstat(lock.fileno()).st_nlink:
                    continue
                try:
                    self.manifest = self._read_manifest()
                    yield
                finally:
                    self.remove(LOCK)
                return
