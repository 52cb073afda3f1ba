"""Runs a command to its end, or stops it and all that it started."""

import errno
import os
import signal
import subprocess
import threading
from contextlib import ExitStack
from typing import Dict

from . import process_tree, scratch
from .output import Output
from .stream import Request, Stream
from .text import to_bytes
from .wire import DATA, STDERR
from .workers import in_background


def run(request: Request, stream: Stream) -> Dict[str, object]:
    with scratch.holding(request.get("scratch")):
        with ExitStack() as write_ends:
            out = Output(stream, DATA, request["limitBytes"])
            write_ends.callback(os.close, out.write_fd)
            err = Output(stream, STDERR, request["limitBytes"])
            write_ends.callback(os.close, err.write_fd)
            child = _start(request, out.write_fd, err.write_fd)
        ending = _wait_or_stop(child, to_bytes(request["marker"]), stream)
        out.note_exit()
        err.note_exit()
        out.wait()
        err.wait()
        return dict(ending, truncated=out.truncated or err.truncated)


def _start(request: Request, stdout: int, stderr: int) -> "subprocess.Popen[bytes]":
    environment = dict(os.environb)
    environment.update((to_bytes(name), to_bytes(value)) for name, value in request["env"].items())
    environment[process_tree.MARKER_VARIABLE] = to_bytes(request["marker"])

    def start(*argv: str) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [to_bytes(word) for word in argv],
            cwd=to_bytes(request["cwd"]),
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )

    try:
        return start(*request["argv"])
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
    # A script without a #! line is for the shell, as it is under execvp(3).
    return start("/bin/sh", "-c", 'exec "$0" "$@"', *request["argv"])


def _wait_or_stop(child: "subprocess.Popen[bytes]", marker: bytes, stream: Stream) -> Dict[str, object]:
    processes = process_tree.processes_of(child.pid, marker)
    news = threading.Event()
    stream.set_on_cancel(news)

    def reap() -> None:
        child.wait()
        news.set()

    try:
        in_background(reap)
    except RuntimeError:
        # A command that nobody watches must not go on.
        process_tree.stop(processes)
        raise
    news.wait()

    stopped = child.returncode is None
    left = process_tree.stop(processes) if stopped else 0
    if left > 0:
        return {"error": f"it was told to stop, but {left} of its processes could not be killed"}
    status = child.wait()
    ending: Dict[str, object] = {"code": status if status >= 0 else 128 - status, "stopped": stopped}
    if status < 0 and not stopped:
        names = {each.value: each.name for each in signal.Signals}
        ending["error"] = "it was killed by " + names.get(-status, f"signal {-status}")
    return ending
