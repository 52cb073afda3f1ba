"""Runs a command to its end, or stops it and all that it started."""

import errno
import os
import signal
import subprocess
import threading
from base64 import b64decode
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, Any, Callable, Dict, Optional, Sequence, Tuple

from . import process_tree, scratch, working_folder
from .output import Output
from .process_tree import Processes
from .stream import Request, Stream
from .text import read_optional, to_bytes
from .wire import RETURNED, STDERR
from .workers import in_background

Exit = Dict[str, object]
Sinks = Tuple[Callable[[bytes], None], Callable[[bytes], None]]
# Starts a command, given the write ends of its stdout and stderr. Returns an object with Popen's `wait` and
# `returncode`, and the command's processes.
Start = Callable[[int, int], Tuple[Any, Processes]]


def run(request: Request, stream: Stream) -> Exit:
    request = working_folder.choose(request)
    with scratch.holding(request.get("scratch")):
        result = watch(partial(spawn, request, request["argv"]), to_agent(stream), request, stream)
        if request.get("returnPath") and not result.get("stopped"):
            stream.send_all(read_optional(request["returnPath"], request["limitBytes"]), RETURNED)
        return result


def to_agent(stream: Stream) -> Sinks:
    return stream.send_all, partial(stream.send_all, kind=STDERR)


def watch(start: Start, sinks: Sinks, request: Request, stream: Stream) -> Exit:
    with ExitStack() as write_ends:
        out = Output(sinks[0], request["limitBytes"])
        write_ends.callback(os.close, out.write_fd)
        err = Output(sinks[1], request["limitBytes"])
        write_ends.callback(os.close, err.write_fd)
        child, processes = start(out.write_fd, err.write_fd)
    result = _wait_or_stop(child, processes, stream)
    out.note_exit()
    err.note_exit()
    out.wait()
    err.wait()
    return dict(result, truncated=out.truncated or err.truncated)


def environment_of(request: Request) -> Dict[bytes, bytes]:
    environment = dict(os.environb)
    environment.update((to_bytes(name), to_bytes(value)) for name, value in request["env"].items())
    environment[process_tree.MARKER_VARIABLE] = to_bytes(request["marker"])
    return environment


def popen(request: Request, argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Starts a program in a session of its own, in the request's folder and with its variables."""
    cwd = request["cwd"] and to_bytes(request["cwd"])
    words = [to_bytes(word) for word in argv]
    return subprocess.Popen(words, cwd=cwd, env=environment_of(request), start_new_session=True, **options)


def spawn(request: Request, argv: Sequence[str], stdout: int, stderr: int) -> Tuple[Any, Processes]:
    stdin: Optional[str] = request.get("stdinBase64")
    stdin_path: Optional[str] = request.get("stdinPath")
    source = subprocess.PIPE if stdin else subprocess.DEVNULL

    def start(*words: str) -> "subprocess.Popen[bytes]":
        return popen(request, words, stdin=source, stdout=stdout, stderr=stderr)

    with ExitStack() as opened:
        if stdin_path:
            source = os.open(to_bytes(stdin_path), os.O_RDONLY)
            opened.callback(os.close, source)
            os.unlink(to_bytes(stdin_path))
        try:
            child = start(*argv)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # The shell runs a script that has no #! line, as under execvp(3).
            child = start("/bin/sh", "-c", 'exec "$0" "$@"', *argv)
    if child.stdin and stdin:
        in_background(partial(_feed, child.stdin, b64decode(stdin)))
    return child, process_tree.processes_of(child.pid, os.getpid(), to_bytes(request["marker"]))


def _feed(pipe: IO[bytes], data: bytes) -> None:
    # A command need not read all its input.
    with suppress(OSError), pipe:
        pipe.write(data)


def _wait_or_stop(child: Any, processes: Processes, stream: Stream) -> Exit:
    ended_or_cancelled = threading.Event()
    stream.set_on_cancel(ended_or_cancelled)

    def reap() -> None:
        child.wait()
        ended_or_cancelled.set()

    try:
        in_background(reap)
    except RuntimeError:
        # Without a thread to wait for it, the command's result could never be known, so it is stopped.
        process_tree.stop(processes)
        raise
    ended_or_cancelled.wait()

    stopped = child.returncode is None
    left = process_tree.stop(processes) if stopped else 0
    if left > 0:
        return {"error": f"it was told to stop, but {left} of its processes could not be killed"}
    status = child.wait()
    result: Exit = {"code": status if status >= 0 else 128 - status, "stopped": stopped}
    if status < 0 and not stopped:
        names = {each.value: each.name for each in signal.Signals}
        result["error"] = "it was killed by " + names.get(-status, f"signal {-status}")
    return result
