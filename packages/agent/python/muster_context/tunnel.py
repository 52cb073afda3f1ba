"""Starts the program that leads to the next hop, and carries its stdin and stdout without looking at them."""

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
# To leave by itself once its stdin has closed, and then to obey TERM, which may mean stopping commands.
EXIT_SECONDS = 2
TERM_SECONDS = 27


def carry(request: Request, stream: Stream) -> Dict[str, object]:
    pipe = subprocess.PIPE
    argv = [to_bytes(word) for word in request["argv"]]
    child = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True)
    stdin, stdout, stderr = (cast(IO[bytes], each) for each in (child.stdin, child.stdout, child.stderr))
    over = threading.Event()
    stream.set_on_cancel(over)
    tail = bytearray()

    def inward() -> None:
        with stdin, suppress(OSError, Cancelled):
            for data in stream.receive():
                write_all(stdin.fileno(), data)

    def outward() -> None:
        with stdout, suppress(OSError, Cancelled):
            for data in iter(lambda: os.read(stdout.fileno(), CHUNK_BYTES), b""):
                stream.send(data)
        over.set()

    def keep_tail() -> None:
        with stderr, suppress(OSError):
            for data in iter(lambda: os.read(stderr.fileno(), STDERR_TAIL_BYTES), b""):
                tail[:] = (tail + data)[-STDERR_TAIL_BYTES:]

    try:
        in_background(inward)
        in_background(outward)
        listener = in_background(keep_tail)
        over.wait()
    finally:
        stream.deliver(CANCEL)
        _end(child)
    # A helper of the child's, such as a ProxyCommand, may hold its stderr for longer.
    listener.join(0.5)
    return {"code": child.returncode, "stderr": tail.decode("utf-8", "replace")}


def _end(child: "subprocess.Popen[bytes]") -> None:
    for seconds, insist in ((EXIT_SECONDS, child.terminate), (TERM_SECONDS, child.kill)):
        try:
            child.wait(seconds)
            return
        except subprocess.TimeoutExpired:
            # sudo is not ours to signal.
            with suppress(OSError):
                insist()
