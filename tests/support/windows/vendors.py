"""What the vendors' downloads hold, and what their installers do to a stand-in, bad habits included."""

import json
import re
import shutil

from support.archives import header, write_zip

from .machine import CUDA, SYSTEM, UNINSTALL

GUID = "{B2FE1952-0186-46C3-BAEC-A80AA35AC5B8}"
GENERAL_FAILURE = -522190823
SIGNERS = {"v": "Microsoft Corporation", "python": "Python Software Foundation"}
STUDIOS = {"15": ("2017", "14.16.27023"), "16": ("2019", "14.29.30133"), "17": ("2022", "14.44.35207")}


def cudnn_entries(version, top="cuda", dlls="bin", libraries="lib/x64"):
    major = version.split(".")[0]
    entries = {f"{top}/include/{'cudnn.h' if major == '7' else 'cudnn_version.h'}": header(version)}
    for name in {"7": ["cudnn"], "8": ["cudnn", "cudnn_ops_infer"], "9": ["cudnn", "cudnn_graph"]}[major]:
        entries[f"{top}/{dlls}/{name}64_{major}.dll"] = f"{name} {version}".encode() * 50
        if libraries:
            entries[f"{top}/{libraries}/{name}.lib"] = version.encode()
    return {**entries, f"{top}/LICENSE": b"terms"}


def serve(machine, url, path):
    if found := re.search(r"cudnn.*[-v](\d+\.\d+\.\d+)\.\d+.*\.zip$", url):
        write_zip(path, cudnn_entries(found[1]))
    elif "zlib" in url:
        write_zip(path, {"dll_x64/zlibwapi.dll": b"zlib"})
    else:
        signer = next((name for start, name in SIGNERS.items() if path.name.startswith(start)), "NVIDIA Corporation")
        path.write_text(json.dumps(machine.faults.get("signature") or {"status": "Valid", "signer": signer}))


def _register(machine, package):
    machine.registry[rf"{UNINSTALL}\{GUID}_{package}"] = {"UninstallString": f"NVI2.DLL,UninstallPackage {package}"}


def install_driver(machine, number):
    digits = number.replace(".", "")
    for card in machine.devices:
        card["DriverProvider"], card["DriverVersion"] = "NVIDIA", f"32.0.1{digits[0]}.{int(digits[1:])}"
        card["problem"] = 43 * (machine.faults.get("bad_driver") == number)
    machine.add_program(rf"{SYSTEM}\nvidia-smi.exe")
    machine.write(rf"{SYSTEM}\nvcuda.dll")
    machine.loaded = number
    _register(machine, "Display.Driver")


def install_toolkit(machine, release, packages=("nvcc", "demo_suite")):
    major, minor, _ = map(int, release.split("."))
    series = f"{major}.{minor}"
    root = rf"{CUDA}\v{series}"
    if "nvcc" in packages:
        machine.add_program(rf"{root}\bin\nvcc.exe", series, f"{series}.999")
    for demo in ("deviceQuery", "bandwidthTest") if "demo_suite" in packages else ():
        machine.add_program(rf"{root}\extras\demo_suite\{demo}.exe")
    machine.write(rf"{root}\include\cuda.h", f"#define CUDA_VERSION {major * 1000 + minor * 10}\r\n")
    if (major, minor) >= (11, 1):
        machine.write(rf"{root}\version.json", json.dumps({"cuda": {"version": release}}))
    machine.variables.update({"CUDA_PATH": root, f"CUDA_PATH_V{major}_{minor}": root})
    machine.variables["Path"] = rf"{root}\bin;{root}\libnvvp;{machine.variables['Path']}"
    for package in ("CUDARuntimes", "CUDAToolkit"):
        _register(machine, f"{package}_{series}")
    return root


def install_cpp_runtime(machine):
    for name in ("msvcp140.dll", "vcruntime140_1.dll"):
        machine.write(rf"{SYSTEM}\{name}")


def install_build_tools(machine, major):
    install_cpp_runtime(machine)
    year, toolset = STUDIOS[major]
    path = rf"C:\Program Files (x86)\Microsoft Visual Studio\{year}\BuildTools"
    machine.write(rf"{path}\VC\Tools\MSVC\{toolset}\bin\Hostx64\x64\cl.exe")
    machine.add_program(r"C:\Program Files (x86)\Microsoft Visual Studio\Installer\vswhere.exe")
    studio = {"installationPath": path, "installationVersion": f"{major}.1"}
    machine.registry.setdefault("stand-in", {})[major] = {
        **studio,
        "productId": "Microsoft.VisualStudio.Product.BuildTools",
    }


def install_python(machine, release, target):
    machine.add_program(rf"{target}\python.exe", release)
    key = rf"SOFTWARE\Python\PythonCore\{release.rpartition('.')[0]}\InstallPath"
    machine.registry[key] = {"ExecutablePath": rf"{target}\python.exe"}


def run_installer(machine, name, arguments):
    """Returns the exit code."""
    code = next((code for word, code in machine.faults.get("exit", {}).items() if word in name), 0)
    if code not in (0, 1, 3010):
        return code
    if found := re.match(r"(\d+\.\d+)-", name):
        install_driver(machine, found[1])
    elif found := re.match(r"cuda_(\d+\.\d+)(\.\d+)(?:_(\d+\.\d+))?", name):
        named = [word for word in arguments.split() if not word.startswith("-")]
        if found[3] and (not named or "Display.Driver" in named):
            install_driver(machine, found[3])
        if any(not word.endswith(f"_{found[1]}") for word in named):
            return GENERAL_FAILURE
        install_toolkit(machine, found[1] + found[2], [word.rpartition("_")[0] for word in named])
    elif found := re.match(r"vs_buildtools_(\d+)", name):
        install_build_tools(machine, found[1])
    elif name.startswith("vc_redist"):
        install_cpp_runtime(machine)
    else:
        install_python(machine, name.split("-")[1], re.search(r'TargetDir="(.*)"', arguments)[1])
    return code


def uninstall(machine, product):
    """It leaves PATH, the variables and others' files as they are."""
    if machine.registry.pop(rf"{UNINSTALL}\{product}", None) is None:
        return False
    package, _, series = product.removeprefix(f"{GUID}_").partition("_")
    if package == "Display.Driver":
        for card in machine.devices:
            card["DriverProvider"], card["problem"] = "Microsoft", 0
        machine.path(rf"{SYSTEM}\nvidia-smi.exe").unlink()
        machine.loaded = None
    elif package == "CUDAToolkit":
        root = machine.path(rf"{CUDA}\v{series}")
        shutil.rmtree(root / "extras", ignore_errors=True)
        for name in ("bin/nvcc.exe", "include/cuda.h", "version.json"):
            (root / name).unlink(missing_ok=True)
        for folder in (root / "bin", root / "include", root):
            if not any(folder.iterdir()):
                folder.rmdir()
        machine.registry.pop(rf"{UNINSTALL}\{GUID}_CUDARuntimes_{series}", None)
    return True
