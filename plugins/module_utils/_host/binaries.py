"""Private: tells the stack's libraries and programs that are cut short or overwritten, from their first bytes."""

import os
import re
import stat
import struct
from typing import Iterable, List

from .machine import Machine

# Only names that are known to be compiled: a plain libNAME.so may be a linker script.
LIBRARY = re.compile(r"lib(cu|nv|npp|nccl)[\w.+-]*\.so(\.\d+)+|lib(torch|c10)\w*\.so")
PROGRAM = re.compile(r"nvidia-(smi|modprobe|persistenced)|nv-fabricmanager|nvcc|ptxas|cicc|nvlink|fatbinary|cudafe\+\+")
NAME_STARTS = ("lib", "nv", "ptxas", "cicc", "fatbinary", "cudafe")
ELF_HEADER_BYTES = 64


def is_binary(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith(NAME_STARTS) and bool(LIBRARY.fullmatch(name) or PROGRAM.fullmatch(name))


def _is_whole_elf(header: bytes, size: int) -> bool:
    """Linkers put the table of sections last, so a file that is cut anywhere ends before it does."""
    if len(header) < ELF_HEADER_BYTES or not header.startswith(b"\x7fELF"):
        return False
    order = ">" if header[5] == 2 else "<"
    table, entry_size, entries = struct.unpack_from(order + ("40xQ10xHH" if header[4] == 2 else "32xI10xHH"), header)
    return bool(table + entry_size * entries <= size)


def _is_corrupt(machine: Machine, path: str) -> bool:
    status = machine.watch(path)
    if status is None or not stat.S_ISREG(status.st_mode):
        return False
    is_program = bool(PROGRAM.fullmatch(os.path.basename(path)))
    # Completions for shells have the names of programs.
    if is_program and not status.st_mode & stat.S_IXUSR:
        return False
    header = machine.content(path, ELF_HEADER_BYTES)
    if header is None or (is_program and header.startswith(b"#!")):
        return False
    return not _is_whole_elf(header, status.st_size)


def corrupt_binaries(machine: Machine, paths: Iterable[str]) -> List[str]:
    """Links are not followed. Nothing is hashed, so a library that its admin has patched counts as whole."""
    return [path for path in paths if is_binary(path) and _is_corrupt(machine, path)]
