"""Small archives in the layouts of real cuDNN releases. An entry is bytes, or a str for a link's target."""

import io
import tarfile
import zipfile


class HardLink(str):
    pass


def header(version):
    names = ("MAJOR", "MINOR", "PATCHLEVEL")
    return "".join(
        f"#define CUDNN_{name} {number}\n" for name, number in zip(names, version.split("."), strict=True)
    ).encode()


def cudnn_entries(version, top, libraries, links=True):
    major = version.split(".")[0]
    entries = {
        f"{top}/include/{'cudnn.h' if major == '7' else 'cudnn_version.h'}": header(version),
        f"{top}/LICENSE": b"terms",
    }
    for name in {"7": ["cudnn"], "8": ["cudnn", "cudnn_ops_infer"], "9": ["cudnn", "cudnn_graph"]}[major]:
        stem = f"{top}/{libraries}/lib{name}.so"
        entries[f"{stem}.{version if links else major}"] = f"{name} {version}".encode() * 500
        if links:
            entries |= {f"{stem}.{major}": f"lib{name}.so.{version}", stem: f"lib{name}.so.{major}"}
    return entries


def write_tar(path, entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, {".xz": "w:xz", ".tar": "w"}.get(path.suffix, "w:gz")) as archive:
        for name, content in entries.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type = tarfile.LNKTYPE if isinstance(content, HardLink) else tarfile.SYMTYPE
                entry.linkname, content = str(content), b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


def write_zip(path, entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path
