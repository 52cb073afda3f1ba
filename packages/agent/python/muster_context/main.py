"""The life of a context: greet the agent, serve it until it goes, and leave nothing behind."""

import os
import signal
import sys
import time

from . import environment, scratch, working_folder
from .server import Server
from .wire import BEAT_SECONDS, HEARTBEAT, Wire
from .workers import in_background

# Longer than it can take to stop a command's processes.
CLEAR_UP_SECONDS = 30
STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


def _beat(wire: Wire) -> None:
    while True:
        time.sleep(BEAT_SECONDS)
        wire.send(HEARTBEAT, 0)


def _hold_signals() -> None:
    # A handler, unlike an ignored signal, is not inherited.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)


def _leave(*_: object) -> None:
    _hold_signals()
    raise SystemExit()


def main(greeting: str) -> None:
    working_folder.leave_first()
    environment.prepare()
    wire = Wire()
    server = Server(wire)
    # If it was left ignored, no exit code could be had.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number in STOP_SIGNALS:
        signal.signal(number, _leave)
    try:
        wire.greet(greeting.encode("ascii"))
        in_background(lambda: _beat(wire))
        server.serve()
    finally:
        _hold_signals()
        server.cancel_all(CLEAR_UP_SECONDS)
        scratch.let_go_of_all()
        # It is compiled only if a module has run.
        parents = sys.modules.get(f"{__package__}.parents")
        if parents:
            parents.end_all()
    # A thread may be stuck on a pipe, and the interpreter need not be taken apart around it.
    os._exit(0)
