"""The far end of a tunnel: a process, on pipes or on a terminal, or a TCP connection.

The first CONTROL frame to the agent says that it is open. A later one says that a connection has no more data.
"""

import errno
import fcntl
import os
import select
import signal
import socket
import struct
import subprocess
import termios
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, Callable, Dict, Iterator, List, cast

from . import commands, process_tree, working_folder
from .stream import Cancelled, Request, Stream
from .text import to_bytes
from .wire import CANCEL, CHUNK_BYTES, CONTROL, DATA, STDERR
from .workers import in_background

# How often a wait looks whether it has been cancelled.
POLL_MS = 200
# More than a terminal holds. What comes after that is from a process in the background.
LAST_OUTPUT_BYTES = 256 * 1024
# Linux's flag that makes Backspace erase a whole character. Python has a name for it only from 3.13.
IUTF8 = 0o40000


def run(request: Request, stream: Stream) -> Dict[str, object]:
    request = working_folder.choose(request)
    with ExitStack() as opened:
        child = _OnTerminal(request, opened) if request.get("terminal") else _OnPipes(request, opened)
        processes = process_tree.processes_of(child.process.pid, os.getpid(), to_bytes(request["marker"]))

        def obey(message: Dict[str, Any]) -> None:
            if "resize" in message:
                child.resize(message["resize"])
            elif processes.count() > 0:
                processes.send(getattr(signal, message["signal"]))

        try:
            with _passing_input(stream, child.input_fd, child.end_input), stream.controlled_by(obey):
                stream.send(b"", CONTROL)
                child.pass_output(stream)
                status = _wait(child.process, stream)
        except BaseException:
            # An interactive shell ignores TERM.
            process_tree.stop(processes, (signal.SIGHUP, signal.SIGTERM))
            child.process.poll()
            raise
    return {"code": status if status >= 0 else 128 - status}


def connect(request: Request, stream: Stream) -> Dict[str, object]:
    with _connect_to_first(request["hosts"], request["port"], request["timeoutMs"] / 1000) as connection:
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        fd = connection.fileno()
        try:
            with _passing_input(stream, fd, lambda: connection.shutdown(socket.SHUT_WR)) as wait_for_input:
                stream.send(b"", CONTROL)
                _pass_output({fd: DATA}, stream)
                stream.send(b"", CONTROL)
                wait_for_input()
        except BaseException:
            # With a plain close, the server would take half a request for the whole.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            raise
    return {}


class _OnPipes:
    def __init__(self, request: Request, opened: ExitStack) -> None:
        pipe = subprocess.PIPE
        self.process = commands.popen(request, request["argv"], stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)
        pipes = (self.process.stdin, self.process.stdout, self.process.stderr)
        self._stdin, self._stdout, self._stderr = (opened.enter_context(cast(IO[bytes], each)) for each in pipes)
        self.input_fd = self._stdin.fileno()
        os.set_blocking(self.input_fd, False)

    def end_input(self) -> None:
        self._stdin.close()

    def resize(self, size: Dict[str, int]) -> None:
        """Pipes have no size."""

    def pass_output(self, stream: Stream) -> None:
        _pass_output({self._stdout.fileno(): DATA, self._stderr.fileno(): STDERR}, stream)


class _OnTerminal:
    def __init__(self, request: Request, opened: ExitStack) -> None:
        self.input_fd, slave = os.openpty()
        opened.callback(os.close, self.input_fd)
        try:
            self.resize(request["terminal"])
            modes = termios.tcgetattr(slave)
            modes[0] |= IUTF8 if os.uname().sysname == "Linux" else 0
            termios.tcsetattr(slave, termios.TCSANOW, modes)
            streams = {"stdin": slave, "stdout": slave, "stderr": slave}
            self.process = commands.popen(request, request["argv"], preexec_fn=_take_terminal, **streams)
        finally:
            os.close(slave)
        os.set_blocking(self.input_fd, False)

    def end_input(self) -> None:
        """A terminal's input has no end."""

    def resize(self, size: Dict[str, int]) -> None:
        fcntl.ioctl(self.input_fd, termios.TIOCSWINSZ, struct.pack("4H", size["rows"], size["columns"], 0, 0))

    def pass_output(self, stream: Stream) -> None:
        # Reading fails once no process has the terminal open.
        with suppress(OSError):
            _pass_output({self.input_fd: DATA}, stream, lambda: self.process.poll() is not None)
            left_bytes = LAST_OUTPUT_BYTES
            for data in iter(lambda: os.read(self.input_fd, CHUNK_BYTES), b""):
                stream.send(data)
                left_bytes -= len(data)
                if left_bytes <= 0:
                    return


def _take_terminal() -> None:
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def _connect_to_first(hosts: List[str], port: int, timeout_seconds: float) -> socket.socket:
    """If no host answers, the error is that of the first."""
    failures: List[OSError] = []
    for host in hosts:
        try:
            return socket.create_connection((host, port), timeout_seconds)
        except socket.timeout:
            failures.append(TimeoutError(errno.ETIMEDOUT, "connection timed out"))
        except OSError as error:
            failures.append(error)
    raise failures[0]


def _ready(fds: List[int], event: int, stream: Stream) -> List[int]:
    poller = select.poll()
    for fd in fds:
        poller.register(fd, event)
    ready = [fd for fd, _ in poller.poll(POLL_MS)]
    stream.check()
    return ready


def _pass_output(kinds: Dict[int, int], stream: Stream, is_done: Callable[[], bool] = lambda: False) -> None:
    """Reads each descriptor to its end, and sends its data in frames of its kind."""
    while kinds and not is_done():
        for fd in _ready(list(kinds), select.POLLIN, stream):
            with suppress(BlockingIOError):
                data = os.read(fd, CHUNK_BYTES)
                if data:
                    stream.send(data, kinds[fd])
                else:
                    del kinds[fd]


@contextmanager
def _passing_input(stream: Stream, fd: int, end_input: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Writes the agent's data to `fd` meanwhile. Yields what waits for the end of that, and raises if it failed."""
    failures: List[Exception] = []

    def pass_input() -> None:
        try:
            for data in stream.receive():
                rest = memoryview(data)
                while rest:
                    _ready([fd], select.POLLOUT, stream)
                    with suppress(BlockingIOError):
                        rest = rest[os.write(fd, rest) :]
            end_input()
        except (OSError, Cancelled) as error:
            failures.append(error)

    def wait() -> None:
        thread.join()
        if failures:
            raise failures[0]

    thread = in_background(pass_input)
    try:
        yield wait
    finally:
        # The thread must have let go of the descriptor before it is closed.
        stream.deliver(CANCEL)
        thread.join()


def _wait(process: "subprocess.Popen[bytes]", stream: Stream) -> int:
    while True:
        stream.check()
        with suppress(subprocess.TimeoutExpired):
            return process.wait(POLL_MS / 1000)
