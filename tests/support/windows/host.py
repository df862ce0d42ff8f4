"""A stand-in Windows host for Ansible.

The collection's own modules run for real, under PowerShell 7. Those of ansible.windows run as far as the line that
checks their arguments against their spec; the call is then recorded, and its effect is played. Nothing is downloaded.
"""

import base64
import gzip
import json
import re
import shutil
import socketserver
import tempfile
import threading
import traceback
from pathlib import Path

from lab.driving import CHECKOUT, Run, ansible

from . import powershell, vendors

CREATE = re.compile(r"^\$module = \[Ansible\.Basic\.AnsibleModule\]::Create\(.*$", re.MULTILINE)
TEMPORARY = r"C:\Temp\ansible"


def _text(encoded):
    return base64.b64decode(encoded).decode()


def _manifest(payload):
    data = payload.rpartition(b"\0\0\0\0")[2].strip()
    return json.loads(data if data.startswith(b"{") else gzip.decompress(base64.b64decode(data)))


def _module(manifest):
    """A module's script, its PowerShell utils and its arguments, as any ansible-core from 2.16 sends them."""
    if "module_entry" in manifest:
        utils = {name: _text(text) for name, text in manifest["powershell_modules"].items()}
        # The Ansible.Basic that the runner has is too new to know this one.
        manifest["module_args"].pop("_ansible_string_conversion_action", None)
        return _text(manifest["module_entry"]), utils, manifest["module_args"]
    (action,) = manifest["actions"]
    given, scripts = action["params"], {name: _text(one["script"]) for name, one in manifest["scripts"].items()}
    arguments = json.loads(given["ArgumentJSON"]) if "ArgumentJSON" in given else given["Variables"][0]["Value"]
    return scripts[given["Script"]], {name: scripts[name] for name in given["PowerShellModules"]}, arguments


class StandIn:
    def __init__(self, machine, runner):
        self.machine, self._runner = machine, runner
        self.calls = []

    def called(self, module):
        return [arguments for name, arguments in self.calls if name == module]

    def answer(self, command, payload):
        if command.startswith("put "):
            self.machine.write(command.removeprefix("put ")).write_bytes(payload)
            return ""
        assert "sudo" not in command.split()
        if not payload:
            return self._answer_script(base64.b64decode(command.split()[-1]).decode("utf-16-le"))
        manifest = _manifest(payload)
        if "powershell_mkdtemp.ps1" in manifest.get("scripts", ()):
            return TEMPORARY
        script, utils, arguments = _module(manifest)
        collection, _, module = arguments["_ansible_module_name"].rpartition(".")
        given = {name: value for name, value in arguments.items() if not name.startswith("_ansible")}
        self.calls.append((module, given))
        self.machine.save()
        if collection != "ansible.windows":
            return json.dumps(self._runner.run(self.machine.folder, script, utils, arguments))
        if spec := CREATE.search(script):
            needed = {name: text for name, text in utils.items() if "WebRequest" in name}
            checked = self._runner.run(
                self.machine.folder, f"{script[: spec.end()]}\n$module.ExitJson()", needed, arguments
            )
            if checked.get("failed"):
                return json.dumps(checked)
        return json.dumps({"changed": True, **(getattr(self, f"_{module}")(**given) or {})})

    def _answer_script(self, script):
        """win_reboot and win_copy also send plain commands."""
        system = self.machine.system
        if "New-Item -Type Directory" in script:
            return TEMPORARY
        if "shutdown.exe /r" in script:
            self.calls.append(("win_reboot", {}))
            system["boot_id"] = str(int(system["boot_id"]) + 1)
            return ""
        return system["boot_id"] if "LastBootUpTime" in script else script

    def _win_file(self, path, state):
        path = self.machine.path(path)
        existed = path.exists()
        if state == "directory":
            path.mkdir(parents=True, exist_ok=True)
        elif existed:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        return {"changed": existed != path.exists()}

    def _win_copy(self, _copy_mode, dest, src=None, files=(), **_options):
        if _copy_mode == "query":
            return {"files": files, "directories": [], "symlinks": []}
        self.machine.path(src).rename(self.machine.path(dest))
        return None

    def _win_get_url(self, url, dest, **_options):
        if any(word in url for word in self.machine.faults.get("not_found", ())):
            return {"failed": True, "status_code": 404, "msg": f"Error downloading '{url}': (404) Not Found."}
        return vendors.serve(self.machine, url, self.machine.path(dest))

    def _win_package(self, arguments, expected_return_code, path=None, product_id=None, state="present"):
        if state == "absent":
            return {"changed": vendors.uninstall(self.machine, product_id), "rc": 0}
        assert self.machine.path(path).exists()
        code = vendors.run_installer(self.machine, path.rpartition("\\")[2], arguments)
        return {"rc": code, "failed": code not in expected_return_code, "msg": "unexpected rc"}

    def _win_regedit(self, path, name, data=None, state="present", **_options):
        values = self.machine.registry.setdefault(path.removeprefix("HKLM:\\"), {})
        if state == "absent":
            return {"changed": values.pop(name, None) is not None}
        values[name] = str(data)
        return None

    def _win_environment(self, level, variables):
        assert level == "machine"
        for name, value in variables.items():
            self.machine.variables.update({name: value}) if value else self.machine.variables.pop(name)


def _serve(stand_in, path):
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            request = json.loads(self.rfile.readline())
            try:
                answer = stand_in.answer(request["command"], base64.b64decode(request["input"]))
            except Exception:
                answer = json.dumps({"failed": True, "msg": f"The stand-in broke: {traceback.format_exc()}"})
            self.wfile.write(answer.encode())

    server = socketserver.UnixStreamServer(str(path), Handler)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    return server


def play(playbook, stand_ins, *options, others=None, with_collection=True, **variables):
    """`stand_ins` maps each host's name to its stand-in, or to that and the host's own variables."""
    with tempfile.TemporaryDirectory() as name:
        folder, hosts, servers = Path(name), dict(others or {}), []
        for host, entry in stand_ins.items():
            stand_in, own = entry if isinstance(entry, tuple) else (entry, {})
            stand_in.calls.clear()
            servers.append(_serve(stand_in, folder / host))
            reach = {"ansible_connection": "stand_in", "ansible_shell_type": "powershell"}
            hosts[host] = {**reach, "stand_in_socket": str(folder / host), **own}
        inventory = {"all": {"hosts": hosts, "vars": {**variables, "gpu_report_dir": str(folder / "report")}}}
        (folder / "hosts.json").write_text(json.dumps(inventory))
        collections = [CHECKOUT / "collections", *[powershell.FOLDER] * with_collection]
        try:
            done = ansible(
                "ansible-playbook",
                *("-i", folder / "hosts.json", playbook, *options),
                ANSIBLE_CONNECTION_PLUGINS=powershell.HERE / "connection_plugins",
                ANSIBLE_COLLECTIONS_PATH=":".join(map(str, collections)),
                ANSIBLE_COLLECTIONS_SCAN_SYS_PATH="false",
                ANSIBLE_DISPLAY_SKIPPED_HOSTS="false",
            )
        finally:
            for server in servers:
                server.shutdown()
                server.server_close()
        records = {path.stem: json.loads(path.read_text()) for path in folder.glob("report/hosts/*.json")}
        return Run(done.returncode, done.stdout, records)
