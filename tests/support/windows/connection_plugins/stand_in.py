"""Looks like WinRM to Ansible, and hands each command to the stand-in behind stand_in_socket."""

import base64
import json
import socket

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: stand_in
short_description: Reach a stand-in for a Windows host
description: For the tests.
options:
  socket:
    description: The stand-in's Unix socket.
    vars: [{name: stand_in_socket}]
"""


class Connection(ConnectionBase):
    transport = "stand_in"
    module_implementation_preferences = (".ps1", ".exe", "")
    has_pipelining = True
    always_pipeline_modules = True
    allow_executable = False
    _shell_type = "powershell"

    def _connect(self):
        return self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        request = {"command": cmd, "input": base64.b64encode(in_data or b"").decode()}
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(self.get_option("socket"))
            link.sendall(json.dumps(request).encode() + b"\n")
            return 0, link.makefile("rb").read(), b""

    def put_file(self, in_path, out_path):
        with open(in_path, "rb") as file:
            self.exec_command(f"put {out_path}", file.read())

    def fetch_file(self, in_path, out_path):
        raise NotImplementedError

    def close(self):
        pass

    def reset(self):
        pass
