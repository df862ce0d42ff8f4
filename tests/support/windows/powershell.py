"""PowerShell 7, a new ansible-core and ansible.windows, set up on first use, and a process that runs modules."""

import functools
import json
import os
import re
import subprocess
import threading
from pathlib import Path

from lab.driving import CHECKOUT

HERE = Path(__file__).parent
FOLDER = Path(os.environ.get("GPULAB_POWERSHELL") or CHECKOUT / ".cache/powershell")
PWSH = FOLDER / "env/bin/pwsh"
ANSIBLE_WINDOWS = FOLDER / "ansible_collections/ansible/windows"
SEAM = "_WindowsOnly"
SETTINGS = {
    "POWERSHELL_TELEMETRY_OPTOUT": "1",
    "POWERSHELL_UPDATECHECK": "Off",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    "DOTNET_TieredPGO": "0",
}


@functools.cache
def set_up():
    """Under a lock, since several of pytest's workers may come here at once."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    command = ["flock", FOLDER, CHECKOUT / "tools/setup_powershell.sh", FOLDER]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)


def _utils_of(text):
    names = re.findall(r"^#AnsibleRequires -PowerShell .*\.(_\w+)$", text, re.MULTILINE)
    found = {name: (CHECKOUT / f"plugins/module_utils/_windows/{name}.psm1").read_text() for name in names}
    return {name: util for own in found.values() for name, util in _utils_of(own).items()} | found


class Runner:
    def __init__(self):
        set_up()
        utils = max(FOLDER.glob("env/lib/python3*/site-packages/ansible/module_utils"))
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [PWSH, "-NoProfile", "-NonInteractive", "-File", HERE / "runner.ps1", utils],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, **SETTINGS},
        )

    def run(self, folder, script, utils, arguments):
        utils = {name: text for name, text in utils.items() if SEAM not in name}
        utils[SEAM] = (HERE / f"{SEAM}.psm1").read_text()
        request = {"folder": str(folder), "script": script, "utils": utils, "arguments": arguments}
        with self._lock:
            print(json.dumps(request), file=self._process.stdin, flush=True)
            result = json.loads(self._process.stdout.readline())
        # A controller as new as this Ansible.Basic takes these out, and an older one would print them.
        result.pop("_ansible_new_secrets", None)
        return result

    def run_own(self, folder, module, arguments):
        script = (CHECKOUT / f"plugins/modules/{module}.ps1").read_text()
        return self.run(folder, script, _utils_of(script), arguments)

    def close(self):
        self._process.communicate()
