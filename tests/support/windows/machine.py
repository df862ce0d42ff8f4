"""The state of a stand-in Windows host: a folder for the drive C:, and what the registry and Device Manager hold."""

import json
import shlex
import sys
from pathlib import Path

ENVIRONMENT = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
UNINSTALL = r"SOFTWARE\Microsoft\Windows\CurrentVersion\Uninstall"
SYSTEM = r"C:\Windows\System32"
CUDA = r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA"
PATH = r"%SystemRoot%\system32;C:\Tools [x];;D:\Gone\;C:\Program Files\Git\cmd"
CARDS = {"2080 Ti": "1E07", "2080 Super": "1E81", "5090": "2B85", "A4000": "24B0", "T4": "1EB8", "1080 Ti": "1B06"}
BUILDS = {"10": 19045, "11": 26100, "2022": 20348}


def device(number, bus, kind="0300"):
    return {
        "id": rf"PCI\VEN_10DE&DEV_{number}&SUBSYS_12A410DE&REV_A1\4&1D81E16&0&0019",
        "hardware_ids": [rf"PCI\VEN_10DE&DEV_{number}&CC_{kind}00", None],
        "problem": 0,
        "BusNumber": bus,
        "Address": 0 if kind.startswith("03") else 1,
        "DriverVersion": "10.0.19041.3636",
        "DriverProvider": "Microsoft",
    }


class Machine:
    def __init__(self, folder, card="2080 Ti", windows="10", bus=1):
        self.folder = Path(folder)
        self.system = {"name": "ws1", "build": BUILDS[windows], "server": len(windows) == 4, "arch": "AMD64"}
        self.system |= {"boot_id": "1", "chassis": [3]}
        self.account = {"name": r"WS1\admin", "sid": "S-1-5-21-1-2-3-1001", "elevated": True}
        # By path, for the files and folders that are not the administrators' alone.
        self.access = {}
        self.devices = [device(CARDS[card], bus), device("10F7", bus, "0403")] if card else []
        self.registry = {ENVIRONMENT: {"Path": PATH, "API_TOKEN": "secret"}}
        self.processes = []
        self.gpu_processes = []
        self.loaded = None
        # What programs print or return instead of their usual answers, by a word of their name.
        self.faults = {}
        for name in ("cmd.exe", "sc.exe", "where.exe", r"WindowsPowerShell\v1.0\powershell.exe"):
            self.add_program(rf"{SYSTEM}\{name}")

    @property
    def variables(self):
        return self.registry[ENVIRONMENT]

    def path(self, windows_path):
        assert windows_path[:3] == "C:\\"
        return self.folder / "C" / windows_path[3:].replace("\\", "/")

    def write(self, windows_path, content=""):
        path = self.path(windows_path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def add_program(self, windows_path, *details):
        """programs.py plays it."""
        command = [sys.executable, "-IS", Path(__file__).with_name("programs.py"), self.folder, json.dumps(details)]
        self.write(windows_path, f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$0" "$@"\n').chmod(0o755)

    def save(self):
        state = {name: value for name, value in vars(self).items() if name != "folder"}
        (self.folder / "machine.json").write_text(json.dumps(state))

    def programs_run(self):
        log = self.folder / "programs.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
