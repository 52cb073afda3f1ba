"""One runner for each style of module. A runner sets up, registers its cleanup on a stack, and starts the module."""

import json
import os
import re
import shlex
import shutil
import sys
from contextlib import ExitStack
from typing import Any, Dict, List, Tuple

from . import bundles, commands, parents, process_tree, scratch
from .process_tree import Processes
from .stream import Failure, Request
from .text import to_bytes, to_text

JSON_ARGS_MARK = b"<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"


class Runner:
    def __init__(self, request: Request, found: Dict[str, bytes]) -> None:
        self.request = request
        self.call = request["module"]
        self.bundles = found
        # Filled in by the time the module ends: its no_log values, and what its adapter adds to a changed result.
        self.secrets: List[str] = []
        self.additions: Dict[str, object] = {}

    def set_up(self, cleanup: ExitStack) -> None:
        raise NotImplementedError()

    def start(self, stdout: int, stderr: int) -> Tuple[Any, Processes]:
        raise NotImplementedError()

    def internal_arguments(self, folder: str) -> Dict[str, object]:
        """The `_ansible_*` arguments, without that prefix. `no_log` keeps the module's arguments out of syslog."""
        from_job = {"check_mode": self.call["check"], "diff": self.call["diff"], "module_name": self.call["name"]}
        return dict(from_job, no_log=True, tmpdir=folder + "/", remote_tmp=folder)

    def python(self) -> List[str]:
        named = self.request["env"].get("ANSIBLE_PYTHON_INTERPRETER")
        return self.request["argv"] or [named or sys.executable]


class NewStyleRunner(Runner):
    def set_up(self, cleanup: ExitStack) -> None:
        self._environment = commands.environment_of(self.request)
        self._parent = cleanup.enter_context(parents.lease(self.python(), self._environment, self.bundles))
        self._folder = cleanup.enter_context(scratch.temporary())

    def start(self, stdout: int, stderr: int) -> Tuple[Any, Processes]:
        fork = self._parent.fork(self.bundles, stdout, stderr)
        processes = process_tree.processes_of(fork.pid, self._parent.pid, to_bytes(self.request["marker"]))
        environment = {to_text(name): to_text(value) for name, value in self._environment.items()}
        fork_request = dict(self.call, cwd=self.request["cwd"], env=environment, folder=self._folder)
        if "payload" not in fork_request:
            fork_request["internal"] = self.internal_arguments(self._folder)
        fork.begin(fork_request, self.secrets, self.additions)
        return fork, processes


class ProgramRunner(Runner):
    """A module that is a file to run, with perhaps a file of arguments."""

    is_script = True

    def set_up(self, cleanup: ExitStack) -> None:
        self.folder = cleanup.enter_context(scratch.temporary(for_programs=not self.is_script))
        internal = {"_ansible_" + name: value for name, value in self.internal_arguments(self.folder).items()}
        self.arguments = dict(self.call["args"], **internal)
        source = self.prepare_source(bundles.unpack(self.bundles[self.call["bundles"][0]])[self.call["entry"]])
        interpreter = self._interpreter_of(source) if self.is_script else []
        self._argv = [*interpreter, self.write("module", source), *self.operands()]

    def start(self, stdout: int, stderr: int) -> Tuple[Any, Processes]:
        return commands.spawn(self.request, self._argv, stdout, stderr)

    def prepare_source(self, source: bytes) -> bytes:
        return source

    def operands(self) -> List[str]:
        return [self.write("args", json.dumps(self.arguments).encode("ascii"))]

    def write(self, name: str, content: bytes) -> str:
        path = os.path.join(self.folder, name)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o700), "wb") as file:
            file.write(content)
        return path

    def _interpreter_of(self, source: bytes) -> List[str]:
        """Resolves the #! line. The author's /usr/bin/python may be elsewhere on this machine, or have another name."""
        words = to_text(source.partition(b"\n")[0][2:]).split() if source.startswith(b"#!") else ["python"]
        if os.path.basename(words[0]) == "env":
            command = words[2:] if words[1:2] == ["-S"] else words[1:]
            # `env` is kept if it has options or sets variables.
            words = command if command and not re.match(r"-|\w+=", command[0]) else words
        name = os.path.basename(words[0])
        if re.fullmatch(r"python3?", name):
            return self.python() + words[1:]
        path = to_text(commands.environment_of(self.request).get(b"PATH", os.defpath.encode()))
        found = shutil.which(words[0], path=path) or shutil.which(name, path=path)
        if found is None:
            raise Failure("it needs " + name + ", which is not on the member's PATH")
        return [found, *words[1:]]


class BinaryRunner(ProgramRunner):
    is_script = False


class JsonArgsRunner(ProgramRunner):
    def prepare_source(self, source: bytes) -> bytes:
        # The marker is inside quotes of the script's language, and an apostrophe in a value must not close them.
        return source.replace(JSON_ARGS_MARK, json.dumps(self.arguments).replace("'", "\\u0027").encode("ascii"))

    def operands(self) -> List[str]:
        return []


class OldStyleRunner(ProgramRunner):
    def operands(self) -> List[str]:
        # A script often sources this file, so an argument's name must not hold shell syntax.
        if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) for name in self.arguments):
            raise Failure("the name of an argument may hold only letters, digits and _")
        pairs = (name + "=" + shlex.quote(str(value)) + " " for name, value in self.arguments.items())
        return [self.write("args", to_bytes("".join(pairs)))]


RUNNERS = {
    "binary": BinaryRunner,
    "new": NewStyleRunner,
    "json_args": JsonArgsRunner,
    "want_json": ProgramRunner,
    "old": OldStyleRunner,
}
