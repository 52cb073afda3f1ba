"""Starts warm parents and keeps a few.

A warm parent has imported Ansible's module_utils, which takes several times as long as a short module runs. Each is a
process of its own, because this process has threads and so cannot fork safely.
"""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from collections import OrderedDict
from contextlib import closing, contextmanager, suppress
from typing import Dict, Hashable, Iterator, List, Optional, Set

from . import ipc
from .process_tree import MARKER_VARIABLE
from .stream import Failure, NoPython
from .text import to_bytes
from .workers import in_background

MAX_PARENTS = 4
# A parent that has been sent this much is replaced, so that old versions of modules do not pile up in it.
MAX_BUNDLE_BYTES = 64 * 1024 * 1024
START_SECONDS = 60
END_SECONDS = 2
# The variables that an interpreter reads as it starts. Any other variable can be set in the fork.
READ_AT_START = re.compile(rb"PYTHON\w*|LD_\w+|LC_\w+|LANG|HOME|PATH|OPENSSL_\w+")
RUN_FIRST_LINE = "import sys;sys.path[:]=filter(None,sys.path);exec(sys.stdin.buffer.readline())#muster"


class Fork:
    """A child of a warm parent. It gets its request directly, so that secrets never enter the parent's memory."""

    def __init__(self, channel: socket.socket, parent: "Parent") -> None:
        hello = ipc.receive(channel)
        if hello is None or "pid" not in hello[0]:
            channel.close()
            raise Failure("the warm parent could not fork")
        self.pid: int = hello[0]["pid"]
        self.returncode: Optional[int] = None
        self._channel = channel
        self._parent = parent
        self._waiting = threading.Lock()

    def begin(self, request: ipc.Message, secrets: List[str], additions: Dict[str, object]) -> None:
        """Sends the request. `secrets` and `additions` are filled in while `wait` runs."""
        self._secrets, self._additions = secrets, additions
        with suppress(OSError):
            ipc.send(self._channel, request)

    def wait(self) -> int:
        with self._waiting, closing(self._channel):
            while self.returncode is None:
                # If no status comes, the parent was killed, and nobody can know how its child ended.
                killed: ipc.Message = {"status": -signal.SIGKILL}
                message, blob, _ = ipc.receive(self._channel) or (killed, b"", [])
                self._secrets.extend(message.get("secrets", []))
                self._additions.update(message.get("additions", {}))
                if "imported" in message:
                    self._parent.send_to_parent(message, blob)
                self.returncode = message.get("status")
            return self.returncode


class Parent:
    def __init__(self) -> None:
        self.ref_count = 0
        self.pid = 0
        self._lock = threading.Lock()
        self._control: Optional[socket.socket] = None
        self._sent_bundles: Set[str] = set()
        self._sent_bytes = 0
        self._watched: Dict[str, int] = {}
        self._ended = threading.Event()

    def start(self, python: List[str], environment: Dict[bytes, bytes], library: Dict[str, bytes]) -> None:
        with self._lock:
            if self._control is None:
                self._start(python, environment, library)

    def is_stale(self) -> bool:
        """Whether to replace the parent. Installing or removing a package may change what a new Python would import."""
        changed = any(_changed_at(path) != then for path, then in self._watched.items())
        return self._ended.is_set() or changed or self._sent_bytes > MAX_BUNDLE_BYTES

    def fork(self, bundles: Dict[str, bytes], stdout: int, stderr: int) -> Fork:
        ours, theirs = socket.socketpair()
        with closing(theirs), self._lock, suppress(OSError):
            self._send_bundles(bundles)
            self._send({"fork": True}, fds=[theirs.fileno(), stdout, stderr])
        return Fork(ours, self)

    def send_to_parent(self, message: ipc.Message, blob: bytes) -> None:
        with self._lock, suppress(OSError):
            self._send(message, blob)

    def close(self) -> None:
        if self._control:
            self._control.close()

    def wait(self) -> None:
        if self.pid:
            self._ended.wait(END_SECONDS)

    def _start(self, python: List[str], environment: Dict[bytes, bytes], library: Dict[str, bytes]) -> None:
        # If the parent had a run's marker, it would be stopped along with that run.
        environment = {name: value for name, value in environment.items() if name != MARKER_VARIABLE}
        ours, theirs = socket.socketpair()
        with closing(theirs):
            try:
                argv = [to_bytes(word) for word in [*python, "-c", RUN_FIRST_LINE]]
                output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
                process = subprocess.Popen(argv, env=environment, stdin=theirs, start_new_session=True, **output)  # type: ignore[call-overload]
            except OSError as error:
                ours.close()
                raise NoPython(f"there is no Python for it: {python[0]}: {error.strerror}") from error
        self._control = ours
        ours.settimeout(START_SECONDS)
        ready = None
        with suppress(OSError):
            ours.sendall(_program_line())
            # The parent reads that line through a buffer, which would swallow anything sent before the parent answers.
            if ipc.receive(ours):
                self._send_bundles(library)
                self._send({"preload": list(library)})
                ready = ipc.receive(ours)
        if ready is None:
            process.kill()
            last_line = process.communicate()[0].decode("utf-8", "replace").strip().rpartition("\n")[2]
            ours.close()
            self._control, self._sent_bundles = None, set()
            raise NoPython(f"there is no Python for it: {python[0]}: {last_line or 'it did not start'}")
        ours.settimeout(None)
        process.stdout.close()
        self.pid = ready[0]["pid"]
        self._watched = {path: _changed_at(path) for path in ready[0]["paths"]}
        in_background(lambda: self._reap(process))

    def _reap(self, process: "subprocess.Popen[bytes]") -> None:
        process.wait()
        self._ended.set()

    def _send_bundles(self, bundles: Dict[str, bytes]) -> None:
        for sha256 in set(bundles) - self._sent_bundles:
            self._send({"bundle": sha256}, bundles[sha256])
            self._sent_bundles.add(sha256)
            self._sent_bytes += len(bundles[sha256])

    def _send(self, message: ipc.Message, blob: bytes = b"", fds: Optional[List[int]] = None) -> None:
        if self._control:
            ipc.send(self._control, message, blob, fds or [])


_parents: "OrderedDict[Hashable, Parent]" = OrderedDict()
_lock = threading.Lock()


@contextmanager
def lease(python: List[str], environment: Dict[bytes, bytes], bundles: Dict[str, bytes]) -> Iterator[Parent]:
    """Yields a parent that runs this interpreter, and has imported Ansible from the last of the bundles."""
    library = list(bundles)[-1]
    key = (*python, library, frozenset(item for item in environment.items() if READ_AT_START.fullmatch(item[0])))
    with _lock:
        if key in _parents and _parents[key].is_stale():
            _close_if_unused(_parents.pop(key))
        parent = _parents.setdefault(key, Parent())
        parent.ref_count += 1
        _parents.move_to_end(key)
        if len(_parents) > MAX_PARENTS:
            _close_if_unused(_parents.popitem(last=False)[1])
    try:
        parent.start(python, environment, {library: bundles[library]})
        yield parent
    finally:
        with _lock:
            parent.ref_count -= 1
            _close_if_unused(parent)


def end_all() -> None:
    """Ends every parent, so that no process of the user is left once the context has exited."""
    with _lock:
        for parent in _parents.values():
            parent.close()
        for parent in _parents.values():
            parent.wait()


def _close_if_unused(parent: Parent) -> None:
    if parent.ref_count == 0 and parent not in _parents.values():
        parent.close()


def _changed_at(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def _program_line() -> bytes:
    program = dict(vars(sys.modules[str(__package__)])["PROGRAM"], start="warm_parent", arguments=[])
    return f"{program['preamble']};boot({json.dumps(program)!a})\n".encode()
