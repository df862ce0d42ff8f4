"""Plays the programs of a stand-in Windows host, and logs each call. Arguments: folder, details, program, its own."""

import base64
import json
import os
import re
import sys
import time

FOLDER, DETAILS, PROGRAM, *ARGUMENTS = sys.argv[1:]
NAME = os.path.basename(PROGRAM).removesuffix(".exe")
with open(f"{FOLDER}/machine.json") as file:
    MACHINE = json.load(file)
CARDS = [card for card in MACHINE["devices"] if card["DriverProvider"] == "NVIDIA" and not card["problem"]]


def native(path):
    return f"{FOLDER}/C/" + path[3:].replace("\\", "/")


def write(path, text, mode=0o644):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as file:
        file.write(text)
    os.chmod(path, mode)


def read(path):
    with open(path) as file:
        return file.read()


def nvidia_smi():
    if not MACHINE["loaded"] or not CARDS:
        print("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.")
        sys.exit(9)
    addresses = [f"00000000:{card['BusNumber']:02X}:00.0" for card in CARDS]
    if "-q" not in ARGUMENTS:
        return "\n".join(addresses)
    uses = "".join(
        f"<process_info><pid>{pid}</pid><type>{kind}</type><process_name>{name}</process_name></process_info>"
        for pid, kind, name in MACHINE["gpu_processes"]
    )
    gpus = "".join(f'<gpu id="{one}"><uuid>GPU-1</uuid><processes>{uses}</processes></gpu>' for one in addresses)
    return f"<nvidia_smi_log><driver_version>{MACHINE['loaded']}</driver_version>{gpus}</nvidia_smi_log>"


def nvcc(series, build):
    return f"nvcc: NVIDIA (R) Cuda compiler driver\r\nCuda compilation tools, release {series}, V{build}\r"


def vswhere():
    studios = MACHINE["registry"].get("stand-in", {}).values()
    return json.dumps([one for one in studios if "*" in ARGUMENTS or "BuildTools" not in one["productId"]])


def cmd():
    if ARGUMENTS[2] == "set":
        return "\r\n".join(f"{name}={value}" for name, value in os.environ.items() if name.startswith(ARGUMENTS[3]))
    studio = os.environ["GPULAB_VCVARS"].removesuffix(r"\Auxiliary\Build\vcvarsall.bat")
    needed = [native(rf"{studio}\Tools\MSVC\{os.environ['GPULAB_TOOLSET']}"), native(ARGUMENTS[3]), "with_msvc.cmd"]
    needed += [word for word in ARGUMENTS if word.endswith(".cu")]
    needed += [native(ARGUMENTS[3]).replace("bin/nvcc.exe", "lib/x64/cudnn.lib")] * ("-lcudnn" in ARGUMENTS)
    for path in needed:
        if not os.path.exists(path):
            sys.exit(f"{path} is missing")
    write(f"./{ARGUMENTS[-1]}", "#!/bin/sh\necho it ran\n", 0o755)
    return ""


def where():
    places = [rf"{entry}\{ARGUMENTS[0]}.exe" for entry in os.environ["Path"].split(";")]  # noqa: SIM112
    return "\r\n".join(place for place in places if os.path.exists(native(place))) or sys.exit("not found")


def powershell():
    if "-EncodedCommand" in ARGUMENTS:
        sys.exit(int(base64.b64decode(ARGUMENTS[-1]).decode("utf-16-le").removeprefix("exit ")))
    return "a card answers" if CARDS and MACHINE["loaded"] else sys.exit("CUDA finds no card")


def add_package(site, name, number, cuda=None):
    files = {f"{name}/__init__.py": ""}
    if name == "torch":
        files["torch/version.py"] = f"__version__ = {number!r}\ncuda = {cuda!r}\n"
    files[f"{name}-{number}.dist-info/RECORD"] = "".join(f"{one},sha256=x,1\r\n" for one in [*files, "a/b.pyc"])
    for one, text in files.items():
        write(f"{site}/{one}", text)


def pip_install(site):
    """As on Windows, only torch's own index has a build with CUDA."""
    index = re.search(r"/whl/cu(\d+)(\d)$", os.environ.get("PIP_INDEX_URL", ""))
    cuda = ".".join(index.groups()) if index and "cpu_index" not in MACHINE["faults"] else None
    for requirement in ARGUMENTS[ARGUMENTS.index("--") + 1 :]:
        name, number = re.match(r"(\w+)(?:==(.*))?", requirement).groups()
        if not any(entry.startswith(f"{name}-{number or ''}") for entry in os.listdir(site)):
            add_package(site, name, number or "1.0", cuda)


def python(release):
    site = os.path.dirname(PROGRAM).removesuffix("/Scripts") + "/Lib/site-packages"
    if ARGUMENTS[:2] == ["-m", "venv"]:
        path = native(ARGUMENTS[2])
        write(f"{path}/Scripts/python.exe", read(PROGRAM), 0o755)
        write(f"{path}/pyvenv.cfg", f"home = x\r\nversion = {release}\r\n")
        return add_package(f"{path}/Lib/site-packages", "pip", "21.0")
    if ARGUMENTS[:2] == ["-m", "pip"]:
        return pip_install(site)
    cuda = re.search(r"cuda = '?([\w.]+)", read(f"{site}/torch/version.py"))[1]
    return cuda if "-c" in ARGUMENTS else f"{len(read(ARGUMENTS[1]))} bytes of torch code ran"


def conda():
    path, specs = native(ARGUMENTS[ARGUMENTS.index("--prefix") + 1]), " ".join(ARGUMENTS)
    number, cuda, release = re.search(r"pytorch=([\d.]+)(?:=\*cuda([\d.]+))?.* python=(\S+)", specs).groups()
    write(f"{path}/python.exe", read(PROGRAM).replace("'[]'", "'[\"x\"]'"), 0o755)
    write(f"{path}/conda-meta/python-{release}.1-0.json", "")
    write(f"{path}/conda-meta/pytorch-{number}-0.json", "")
    for name, pinned in [("torch", number), *re.findall(r"(torch\w+)==(\S+)", specs)]:
        add_package(f"{path}/Lib/site-packages", name, pinned, cuda)


def main():
    with open(f"{FOLDER}/programs.jsonl", "a") as log:
        print(json.dumps([NAME, *ARGUMENTS, os.environ.get("PIP_INDEX_URL")]), file=log)
    fault = MACHINE["faults"].get(NAME)
    if fault == "hang":
        time.sleep(60)
    players = {"sc": lambda: "", "deviceQuery": lambda: "Result = PASS", "bandwidthTest": lambda: "Result = PASS"}
    print(fault or (players.get(NAME) or globals()[NAME.replace("-", "_")])(*json.loads(DETAILS)) or "")


main()
