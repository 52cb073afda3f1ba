"""One request, with the data that flows each way while it is served."""

import json
import struct
import threading
from collections import deque
from contextlib import contextmanager, suppress
from typing import Any, Callable, Deque, Dict, Iterator, List, Optional

from .wire import CANCEL, CHUNK_BYTES, CONTROL, CREDIT, DATA, END, FRAME_COST_BYTES, Wire

Request = Dict[str, Any]

AMOUNT = struct.Struct(">I")


class Failure(Exception):
    """An expected failure. Its message ends a sentence that the agent begins, such as "cannot read PATH: ..."."""


class NoPython(Failure):
    """The interpreter that a module is to run in could not be started."""


class Cancelled(Exception):
    """The agent gave up on the request, or has gone."""


class Stream:
    def __init__(self, wire: Wire, stream_id: int, window_bytes: int) -> None:
        self.id = stream_id
        self.cancelled = False
        self._wire = wire
        self._window_bytes = window_bytes
        self._credit_bytes = window_bytes
        self._inbox: Deque[bytes] = deque()
        self._ended = False
        self._on_cancel: List[Callable[[], None]] = []
        self._on_control: Optional[Callable[[Dict[str, Any]], None]] = None
        self._changed = threading.Condition()

    def deliver(self, kind: int, payload: bytes = b"") -> None:
        """Takes a frame from the agent. It never waits, so that one slow stream holds up no other."""
        with self._changed:
            if kind == DATA:
                self._inbox.append(payload)
            elif kind == END:
                self._ended = True
            elif kind == CREDIT:
                self._credit_bytes += AMOUNT.unpack(payload)[0]
            elif kind == CONTROL and self._on_control:
                with suppress(OSError):
                    self._on_control(json.loads(payload.decode("utf-8")))
            elif kind == CANCEL:
                self.cancelled = True
                while self._on_cancel:
                    self._on_cancel.pop()()
            self._changed.notify_all()

    def set_on_cancel(self, event: threading.Event) -> None:
        with self._changed:
            self._on_cancel.append(event.set)
            if self.cancelled:
                event.set()

    @contextmanager
    def controlled_by(self, obey: Callable[[Dict[str, Any]], None]) -> Iterator[None]:
        """`obey` is called as each CONTROL frame arrives, ahead of any data that waits. It must not block."""
        self._on_control = obey
        try:
            yield
        finally:
            with self._changed:
                self._on_control = None

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled()

    def send(self, data: bytes, kind: int = DATA) -> None:
        """Waits while the agent is behind. Once the stream is cancelled, raises instead of waiting."""
        with self._changed:
            self._changed.wait_for(lambda: self._credit_bytes > 0 or self.cancelled)
            if self._credit_bytes <= 0:
                raise Cancelled()
            self._credit_bytes -= len(data) + FRAME_COST_BYTES
        self._wire.send(kind, self.id, data)

    def send_all(self, data: bytes, kind: int = DATA) -> None:
        for start in range(0, len(data), CHUNK_BYTES):
            self.send(data[start : start + CHUNK_BYTES], kind)

    def receive(self) -> Iterator[bytes]:
        consumed_bytes = 0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._inbox or self._ended or self.cancelled)
                self.check()
                if not self._inbox:
                    return
                data = self._inbox.popleft()
            yield data
            consumed_bytes += len(data) + FRAME_COST_BYTES
            if consumed_bytes >= self._window_bytes // 4:
                self._wire.send(CREDIT, self.id, AMOUNT.pack(consumed_bytes))
                consumed_bytes = 0
