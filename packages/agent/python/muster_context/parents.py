"""Starts warm parents and keeps a few. Each is a process of its own, as a program with threads cannot fork safely."""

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

from . import mail
from .process_tree import MARKER_VARIABLE
from .stream import Failure
from .text import to_bytes
from .workers import in_background

MOST_KEPT = 4
# One that has been sent this much is replaced, so that old versions of modules do not pile up in it.
MOST_BUNDLE_BYTES = 64 * 1024 * 1024
START_SECONDS = 60
END_SECONDS = 2
# The variables that an interpreter reads as it starts. A fork can be given any other.
READ_AT_START = re.compile(rb"PYTHON\w*|LD_\w+|LC_\w+|LANG|HOME|PATH|OPENSSL_\w+")
READ_A_LINE = "import sys;sys.path[:]=filter(None,sys.path);exec(sys.stdin.buffer.readline())#muster"


class Fork:
    """A child of a warm parent. It waits for its work, which so never passes through the parent's memory."""

    def __init__(self, line: socket.socket, parent: "Parent") -> None:
        hello = mail.receive(line)
        if hello is None or "pid" not in hello[0]:
            line.close()
            raise Failure("the warm parent could not fork")
        self.pid: int = hello[0]["pid"]
        self.returncode: Optional[int] = None
        self._line = line
        self._parent = parent
        self._waiting = threading.Lock()

    def begin(self, work: mail.Message, secrets: List[str], additions: Dict[str, object]) -> None:
        """The last two are filled in while `wait` runs."""
        self._secrets, self._additions = secrets, additions
        with suppress(OSError):
            mail.send(self._line, work)

    def wait(self) -> int:
        with self._waiting, closing(self._line):
            while self.returncode is None:
                # Without a status the parent was killed, and nobody can know how its child ended.
                killed: mail.Message = {"status": -signal.SIGKILL}
                news, blob, _ = mail.receive(self._line) or (killed, b"", [])
                self._secrets.extend(news.get("secrets", []))
                self._additions.update(news.get("additions", {}))
                if "imported" in news:
                    self._parent.tell(news, blob)
                self.returncode = news.get("status")
            return self.returncode


class Parent:
    def __init__(self) -> None:
        self.holders = 0
        self.pid = 0
        self._lock = threading.Lock()
        self._control: Optional[socket.socket] = None
        self._known: Set[str] = set()
        self._sent_bytes = 0
        self._watched: Dict[str, int] = {}
        self._ended = threading.Event()

    def start(self, python: List[str], environment: Dict[bytes, bytes], library: Dict[str, bytes]) -> None:
        with self._lock:
            if self._control is None:
                self._start(python, environment, library)

    def is_stale(self) -> bool:
        """A package that was installed or removed may change what its interpreter would have imported at its start."""
        changed = any(_changed_at(path) != then for path, then in self._watched.items())
        return self._ended.is_set() or changed or self._sent_bytes > MOST_BUNDLE_BYTES

    def fork(self, bundles: Dict[str, bytes], stdout: int, stderr: int) -> Fork:
        ours, theirs = socket.socketpair()
        with closing(theirs), self._lock, suppress(OSError):
            self._teach(bundles)
            self._send({"fork": True}, fds=[theirs.fileno(), stdout, stderr])
        return Fork(ours, self)

    def tell(self, news: mail.Message, blob: bytes) -> None:
        with self._lock, suppress(OSError):
            self._send(news, blob)

    def close(self) -> None:
        if self._control:
            self._control.close()

    def wait(self) -> None:
        if self.pid:
            self._ended.wait(END_SECONDS)

    def _start(self, python: List[str], environment: Dict[bytes, bytes], library: Dict[str, bytes]) -> None:
        # With a run's marker, it would be stopped along with that run.
        environment = {name: value for name, value in environment.items() if name != MARKER_VARIABLE}
        ours, theirs = socket.socketpair()
        with closing(theirs):
            try:
                argv = [to_bytes(word) for word in [*python, "-c", READ_A_LINE]]
                output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
                process = subprocess.Popen(argv, env=environment, stdin=theirs, start_new_session=True, **output)  # type: ignore[call-overload]
            except OSError as error:
                ours.close()
                raise Failure(f"there is no Python for it: {python[0]}: {error.strerror}") from error
        self._control = ours
        ours.settimeout(START_SECONDS)
        ready = None
        with suppress(OSError):
            ours.sendall(_program_line())
            # It reads that line through a buffer, which would swallow whatever came too soon.
            if mail.receive(ours):
                self._teach(library)
                self._send({"preload": list(library)})
                ready = mail.receive(ours)
        if ready is None:
            process.kill()
            said = process.communicate()[0].decode("utf-8", "replace").strip().rpartition("\n")[2]
            ours.close()
            self._control, self._known = None, set()
            raise Failure(f"there is no Python for it: {python[0]}: {said or 'it did not start'}")
        ours.settimeout(None)
        process.stdout.close()
        self.pid = ready[0]["pid"]
        self._watched = {path: _changed_at(path) for path in ready[0]["paths"]}
        in_background(lambda: self._reap(process))

    def _reap(self, process: "subprocess.Popen[bytes]") -> None:
        process.wait()
        self._ended.set()

    def _teach(self, bundles: Dict[str, bytes]) -> None:
        for sha256 in set(bundles) - self._known:
            self._send({"learn": sha256}, bundles[sha256])
            self._known.add(sha256)
            self._sent_bytes += len(bundles[sha256])

    def _send(self, message: mail.Message, blob: bytes = b"", fds: Optional[List[int]] = None) -> None:
        if self._control:
            mail.send(self._control, message, blob, fds or [])


_kept: "OrderedDict[Hashable, Parent]" = OrderedDict()
_lock = threading.Lock()


@contextmanager
def holding(python: List[str], environment: Dict[bytes, bytes], bundles: Dict[str, bytes]) -> Iterator[Parent]:
    """A parent that runs this interpreter, and has imported Ansible from the last of the bundles."""
    library = list(bundles)[-1]
    key = (*python, library, frozenset(item for item in environment.items() if READ_AT_START.fullmatch(item[0])))
    with _lock:
        if key in _kept and _kept[key].is_stale():
            _close_if_unused(_kept.pop(key))
        parent = _kept.setdefault(key, Parent())
        parent.holders += 1
        _kept.move_to_end(key)
        if len(_kept) > MOST_KEPT:
            _close_if_unused(_kept.popitem(last=False)[1])
    try:
        parent.start(python, environment, {library: bundles[library]})
        yield parent
    finally:
        with _lock:
            parent.holders -= 1
            _close_if_unused(parent)


def end_all() -> None:
    """So that once the context has exited, no process of its user is left."""
    with _lock:
        for parent in _kept.values():
            parent.close()
        for parent in _kept.values():
            parent.wait()


def _close_if_unused(parent: Parent) -> None:
    if parent.holders == 0 and parent not in _kept.values():
        parent.close()


def _changed_at(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def _program_line() -> bytes:
    parcel = dict(vars(sys.modules[str(__package__)])["PARCEL"], start="warm_parent", arguments=[])
    return f"{parcel['preamble']};boot({json.dumps(parcel)!a})\n".encode()
