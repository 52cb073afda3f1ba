"""A process that has imported Ansible's module_utils, and forks once for each module. It has one thread."""

import gc
import os
import select
import selectors
import signal
import site
import socket
import sys
from contextlib import closing, suppress
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any, Dict, List, Optional

from . import forked, ipc
from .module_importer import ModuleImporter

# Importing these has side effects.
NEVER_PRELOADED = {"antigravity", "readline", "rlcompleter", "this"}


class WarmParent:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._importer = ModuleImporter()
        # The socket on which to send each child's exit status, by the child's pid.
        self._channels: Dict[int, socket.socket] = {}
        self._wakeup_reader, self._wakeup_writer = socket.socketpair()
        self._wakeup_writer.setblocking(False)

    def serve(self) -> None:
        sys.meta_path.insert(0, self._importer)
        signal.set_wakeup_fd(self._wakeup_writer.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        ipc.send(self._control, {})
        while True:
            if self._wakeup_reader in select.select([self._control, self._wakeup_reader], [], [])[0]:
                self._wakeup_reader.recv(4096)
                self._reap()
                continue
            received = ipc.receive(self._control)
            if received is None:
                return self._kill_children()
            self._handle(*received)

    def _handle(self, message: ipc.Message, blob: bytes, fds: List[int]) -> None:
        if "fork" in message:
            self._fork(*fds)
        elif "bundle" in message:
            self._importer.add_bundle(message["bundle"], blob)
        elif "preload" in message:
            self._preload(message["preload"])
        else:
            self._import_like_child(message["imported"], blob)

    def _preload(self, library: List[str]) -> None:
        self._importer.use(library)
        _skip_empty_waits(import_module("ansible.module_utils.basic"))
        _redirect_to_null(1, 2)
        paths = [sys.executable, site.getusersitepackages(), *sys.path]
        ipc.send(self._control, {"pid": os.getpid(), "paths": paths})
        _freeze()

    def _import_like_child(self, imported: List[str], compiled: bytes) -> None:
        """Adopts a child's compiled code and standard-library imports, so that later children need not repeat them."""
        self._importer.add_compiled(compiled)
        for name in imported:
            if name not in NEVER_PRELOADED:
                with suppress(Exception):
                    import_module(name)
        _freeze()

    def _fork(self, channel_fd: int, stdout: int, stderr: int) -> None:
        channel = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, fileno=channel_fd)
        try:
            pid = os.fork()
        except OSError:
            channel.close()
        else:
            if pid == 0:
                try:
                    self._close_parent_resources()
                    forked.run(channel, stdout, stderr, self._importer)
                finally:
                    os._exit(1)
            self._channels[pid] = channel
        os.close(stdout)
        os.close(stderr)

    def _close_parent_resources(self) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for sock in (self._control, self._wakeup_reader, self._wakeup_writer, *self._channels.values()):
            sock.close()

    def _reap(self) -> None:
        for pid in list(self._channels):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)
                with closing(self._channels.pop(pid)) as channel, suppress(OSError):
                    ipc.send(channel, {"status": code})

    def _kill_children(self) -> None:
        """For when the context was killed. Each child leads a group and has not been reaped, so its pid is not
        recycled.
        """
        for pid in self._channels:
            if pid > 1:
                with suppress(OSError):
                    os.killpg(pid, signal.SIGKILL)


class _Selector(selectors.PollSelector):
    def select(self, timeout: Optional[float] = None) -> List[Any]:
        return super().select(timeout) if self.get_map() else []


def _skip_empty_waits(basic: ModuleType) -> None:
    """Ansible's `run_command` asks twice whether its process has ended. If that happens in between, as it does for
    a few in a hundred quick commands, it waits a whole second for output from no pipe at all.
    """
    replaced = {"DefaultSelector": _Selector, "PollSelector": _Selector}
    vars(basic)["selectors"] = SimpleNamespace(**{**vars(selectors), **replaced})


def _freeze() -> None:
    """Stops a child's garbage collector from touching, and so copying, every page. Python 3.6 has no gc.freeze."""
    getattr(gc, "freeze", gc.collect)()


def _redirect_to_null(*fds: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for fd in fds:
        os.dup2(null, fd)
    os.close(null)


def main() -> None:
    control = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, fileno=os.dup(0))
    _redirect_to_null(0)
    WarmParent(control).serve()
    os._exit(0)
