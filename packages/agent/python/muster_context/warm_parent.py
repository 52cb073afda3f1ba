"""A process that has imported Ansible's module_utils, and forks once for each module. It has one thread."""

import gc
import os
import select
import signal
import site
import socket
import sys
from contextlib import closing, suppress
from importlib import import_module
from typing import Dict, List

from . import forked, mail
from .module_importer import ModuleImporter

# Importing one of these does more than define things.
NEVER_PRELOADED = {"antigravity", "readline", "rlcompleter", "this"}


class WarmParent:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._importer = ModuleImporter()
        # For each child, where its status is to go.
        self._lines: Dict[int, socket.socket] = {}
        self._woken, self._waker = socket.socketpair()
        self._waker.setblocking(False)

    def serve(self) -> None:
        sys.meta_path.insert(0, self._importer)
        signal.set_wakeup_fd(self._waker.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        mail.send(self._control, {})
        while True:
            if self._woken in select.select([self._control, self._woken], [], [])[0]:
                self._woken.recv(4096)
                self._reap()
                continue
            received = mail.receive(self._control)
            if received is None:
                return self._kill_children()
            self._obey(*received)

    def _obey(self, message: mail.Message, blob: bytes, fds: List[int]) -> None:
        if "fork" in message:
            self._fork(*fds)
        elif "learn" in message:
            self._importer.learn(message["learn"], blob)
        elif "preload" in message:
            self._preload(message["preload"])
        else:
            self._catch_up(message["imported"], blob)

    def _preload(self, library: List[str]) -> None:
        self._importer.use(library)
        import_module("ansible.module_utils.basic")
        _silence(1, 2)
        paths = [sys.executable, site.getusersitepackages(), *sys.path]
        mail.send(self._control, {"pid": os.getpid(), "paths": paths})
        _freeze()

    def _catch_up(self, imported: List[str], compiled: bytes) -> None:
        """Spares the next child what the last had to do. Of what that imported, only the standard library is taken."""
        self._importer.adopt(compiled)
        for name in imported:
            if name not in NEVER_PRELOADED:
                with suppress(Exception):
                    import_module(name)
        _freeze()

    def _fork(self, line_fd: int, stdout: int, stderr: int) -> None:
        line = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, fileno=line_fd)
        try:
            pid = os.fork()
        except OSError:
            line.close()
        else:
            if pid == 0:
                try:
                    self._leave_parent()
                    forked.run(line, stdout, stderr, self._importer)
                finally:
                    os._exit(1)
            self._lines[pid] = line
        os.close(stdout)
        os.close(stderr)

    def _leave_parent(self) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for sock in (self._control, self._woken, self._waker, *self._lines.values()):
            sock.close()

    def _reap(self) -> None:
        for pid in list(self._lines):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)
                with closing(self._lines.pop(pid)) as line, suppress(OSError):
                    mail.send(line, {"status": code})

    def _kill_children(self) -> None:
        """The context was killed. Each child leads a group, and has not been waited for, so its number is its own."""
        for pid in self._lines:
            if pid > 1:
                with suppress(OSError):
                    os.killpg(pid, signal.SIGKILL)


def _freeze() -> None:
    """A child's collector would otherwise touch, and so copy, every page. Python 3.6 has no such thing."""
    getattr(gc, "freeze", gc.collect)()


def _silence(*fds: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for fd in fds:
        os.dup2(null, fd)
    os.close(null)


def main() -> None:
    control = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, fileno=os.dup(0))
    _silence(0)
    WarmParent(control).serve()
    os._exit(0)
