"""Hands each request to its operation, and sends back how it ended."""

import errno
import json
import threading
from functools import partial
from importlib import import_module
from typing import Dict

from .stream import Cancelled, Failure, NoPython, Request, Stream
from .wire import CANCEL, OPEN, RESULT, Wire
from .workers import NoThread, ThreadPool


def _describe(error: Exception) -> Dict[str, object]:
    if isinstance(error, OSError) and error.errno:
        return {"reason": error.strerror, "errno": errno.errorcode.get(error.errno)}
    if isinstance(error, Cancelled):
        return {"reason": "it was cancelled"}
    if isinstance(error, NoPython):
        return {"reason": str(error), "noPython": True}
    return {"reason": str(error) if isinstance(error, (Failure, NoThread)) else repr(error)[:500]}


class Server:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._threads = ThreadPool()
        self._streams: Dict[int, Stream] = {}
        self._changed = threading.Condition()

    def serve(self) -> None:
        for kind, stream_id, payload in self._wire.frames():
            if kind == OPEN:
                self._open(stream_id, json.loads(payload.decode("utf-8")))
                continue
            stream = self._streams.get(stream_id)
            if stream:
                stream.deliver(kind, payload)

    def cancel_all(self, timeout_seconds: float) -> None:
        """Returns once every operation has cleaned up, or after the timeout."""
        with self._changed:
            for stream in self._streams.values():
                stream.deliver(CANCEL)
            self._changed.wait_for(lambda: not self._streams, timeout_seconds)

    def _open(self, stream_id: int, request: Request) -> None:
        stream = Stream(self._wire, stream_id, request["windowBytes"])
        with self._changed:
            self._streams[stream_id] = stream
        try:
            self._threads.start(partial(self._run_operation, stream, request))
        except NoThread as error:
            self._finish(stream, _describe(error))

    def _run_operation(self, stream: Stream, request: Request) -> None:
        """An operation is named MODULE.FUNCTION. A module is imported on first use, so that a context opens quickly."""
        module, function = request["op"].split(".")
        result: Dict[str, object]
        try:
            stream.check()
            result = {"value": getattr(import_module("." + module, __package__), function)(request, stream)}
        except Exception as error:
            result = _describe(error)
        self._finish(stream, result)

    def _finish(self, stream: Stream, result: Dict[str, object]) -> None:
        with self._changed:
            del self._streams[stream.id]
            self._changed.notify_all()
        self._wire.send(RESULT, stream.id, json.dumps(result).encode("ascii"))
