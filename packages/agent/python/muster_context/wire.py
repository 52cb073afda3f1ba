"""Frames on a pair of pipes. src/contexts/wire/frames.ts describes the format."""

import os
import selectors
import struct
import threading
from typing import Iterator, Tuple

OPEN, DATA, STDERR, END, CREDIT, CANCEL, RESULT, HEARTBEAT, RETURNED, CONTROL = range(1, 11)

HEADER = struct.Struct(">BII")
CHUNK_BYTES = 128 * 1024
FRAME_COST_BYTES = 1024

HEARTBEAT_SECONDS = 5
# Silence is counted in waits, not by the clock, so that a machine that was frozen does not blame the agent.
MAX_MISSED_HEARTBEATS = 12


def write_all(fd: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(fd, rest) :]


class Wire:
    def __init__(self) -> None:
        """Takes over stdin and stdout, so that neither a stray print nor a child can touch them."""
        self._in, self._out = os.dup(0), os.dup(1)
        os.set_blocking(self._in, True)
        os.set_blocking(self._out, True)
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 0)
        os.dup2(null, 1)
        os.close(null)
        self._writing = threading.Lock()

    def greet(self, greeting: bytes) -> None:
        write_all(self._out, greeting)

    def send(self, kind: int, stream_id: int, payload: bytes = b"") -> None:
        with self._writing:
            try:
                write_all(self._out, HEADER.pack(kind, stream_id, len(payload)) + payload)
            except OSError:
                # The agent has gone. `frames` will see that too, and end.
                return

    def frames(self) -> Iterator[Tuple[int, int, bytes]]:
        """Ends when the pipe closes, or has been silent for a minute."""
        pending = bytearray()
        for chunk in self._chunks():
            pending += chunk
            while len(pending) >= HEADER.size:
                kind, stream_id, length = HEADER.unpack_from(pending)
                end = HEADER.size + length
                if len(pending) < end:
                    break
                yield kind, stream_id, bytes(pending[HEADER.size : end])
                del pending[:end]

    def _chunks(self) -> Iterator[bytes]:
        selector = selectors.SelectSelector()
        selector.register(self._in, selectors.EVENT_READ)
        while any(selector.select(HEARTBEAT_SECONDS) for _ in range(MAX_MISSED_HEARTBEATS)):
            try:
                chunk = os.read(self._in, 2 * CHUNK_BYTES)
            except OSError:
                return
            if not chunk:
                return
            yield chunk
