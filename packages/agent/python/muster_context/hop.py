"""Starts the program that makes the next hop, and relays its stdin and stdout unchanged."""

import os
import subprocess
import threading
from contextlib import suppress
from typing import IO, Dict, cast

from .stream import Cancelled, Request, Stream
from .text import to_bytes
from .wire import CANCEL, CHUNK_BYTES, write_all
from .workers import in_background

STDERR_TAIL_BYTES = 4096
# Once its stdin has closed, the program gets a short time to exit by itself. After TERM it gets longer, because it may
# have commands to stop.
TERM_AFTER_SECONDS = 2
KILL_AFTER_SECONDS = 27


def relay(request: Request, stream: Stream) -> Dict[str, object]:
    pipe = subprocess.PIPE
    argv = [to_bytes(word) for word in request["argv"]]
    child = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True)
    stdin, stdout, stderr = (cast(IO[bytes], each) for each in (child.stdin, child.stdout, child.stderr))
    finished = threading.Event()
    stream.set_on_cancel(finished)
    tail = bytearray()

    def copy_to_stdin() -> None:
        with stdin, suppress(OSError, Cancelled):
            for data in stream.receive():
                write_all(stdin.fileno(), data)

    def copy_from_stdout() -> None:
        with stdout, suppress(OSError, Cancelled):
            for data in iter(lambda: os.read(stdout.fileno(), CHUNK_BYTES), b""):
                stream.send(data)
        finished.set()

    def keep_tail() -> None:
        with stderr, suppress(OSError):
            for data in iter(lambda: os.read(stderr.fileno(), STDERR_TAIL_BYTES), b""):
                tail[:] = (tail + data)[-STDERR_TAIL_BYTES:]

    try:
        in_background(copy_to_stdin)
        in_background(copy_from_stdout)
        stderr_reader = in_background(keep_tail)
        finished.wait()
    finally:
        stream.deliver(CANCEL)
        _end(child)
    # A child of the program, such as a ProxyCommand, may hold its stderr open for longer.
    stderr_reader.join(0.5)
    return {"code": child.returncode, "stderr": tail.decode("utf-8", "replace")}


def _end(child: "subprocess.Popen[bytes]") -> None:
    for seconds, escalate in ((TERM_AFTER_SECONDS, child.terminate), (KILL_AFTER_SECONDS, child.kill)):
        try:
            child.wait(seconds)
            return
        except subprocess.TimeoutExpired:
            # This user may not signal sudo.
            with suppress(OSError):
                escalate()
