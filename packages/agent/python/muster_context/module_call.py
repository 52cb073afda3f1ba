"""A job's call of a new-style module. An adapter in its bundle may change the call first, as an action plugin would.

Adapters that earlier releases synced are stored in the mesh, so the public names of ModuleCall must not change.
"""

import json
import os
import runpy
import sys
from importlib import import_module
from typing import Any, Dict

from . import ipc
from .module_importer import ModuleImporter


class ModuleCall:
    def __init__(self, request: ipc.Message, importer: ModuleImporter) -> None:
        self.name: str = request["name"]
        self.entry: str = request["entry"]
        self.args: Dict[str, Any] = request["args"]
        self.diff: bool = request["diff"]
        self.folder: str = request["folder"]
        # Added to the module's result, if the result says that something changed.
        self.additions: Dict[str, object] = {}
        self.read = importer.read
        self._internal = dict(request["internal"], version=import_module("ansible").__version__)
        self._archive_path = importer.archive_path

    def adapt(self) -> None:
        """An adapter refuses a call with ValueError."""
        source = self.read("adapter.py")
        if source:
            names: Dict[str, Any] = {}
            exec(compile(source, "<adapter>", "exec"), names)
            names["adapt"](self)

    def run(self) -> None:
        """A module ends by raising SystemExit."""
        # The internal arguments differ between releases of Ansible, and an unknown one fails the module.
        known = import_module("ansible.module_utils.common.parameters").PASS_VARS
        internal = {"_ansible_" + name: value for name, value in self._internal.items() if name in known}
        basic = vars(sys.modules["ansible.module_utils.basic"])
        basic["_ANSIBLE_ARGS"] = json.dumps({"ANSIBLE_MODULE_ARGS": dict(self.args, **internal)}).encode("ascii")
        basic["_ANSIBLE_PROFILE"] = "legacy"
        module_globals = {"_module_fqn": self.entry, "_modlib_path": self._archive_path}
        runpy.run_module(self.entry, module_globals, "__main__", alter_sys=True)

    def is_true(self, argument: str) -> bool:
        return str(self.args.get(argument)).lower() in ("1", "1.0", "on", "t", "true", "y", "yes")

    def fact(self, name: str) -> object:
        """Gets a fact from Ansible's `setup`, in a fork, so that `setup` leaves no state for the module to find."""
        read_fd, write_fd = os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                os.dup2(write_fd, 1)
                self.entry, self.args = "ansible.modules.setup", {"gather_subset": ["!all", "!min", name]}
                self.run()
            finally:
                sys.stdout.flush()
                os._exit(0)
        os.close(write_fd)
        with open(read_fd, "rb") as pipe:
            output = pipe.read()
        os.waitpid(pid, 0)
        try:
            return json.loads(output.decode("utf-8"))["ansible_facts"]["ansible_" + name]
        except (KeyError, ValueError):
            return None
