"""A context's main program: greets the agent, serves it until it disconnects, and then cleans up."""

import os
import signal
import sys
import time

from . import environment, scratch, working_folder
from .server import Server
from .wire import HEARTBEAT, HEARTBEAT_SECONDS, Wire
from .workers import in_background

# Longer than it can take to stop a command's processes.
CLEANUP_SECONDS = 30
STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


def _send_heartbeats(wire: Wire) -> None:
    while True:
        time.sleep(HEARTBEAT_SECONDS)
        wire.send(HEARTBEAT, 0)


def _ignore_stop_signals() -> None:
    # Commands would inherit an ignored signal, but not a handler.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)


def _exit_on_signal(*_: object) -> None:
    _ignore_stop_signals()
    raise SystemExit()


def main(greeting: str) -> None:
    working_folder.leave_initial()
    environment.prepare()
    wire = Wire()
    server = Server(wire)
    # If SIGCHLD was inherited as ignored, no child's exit code could be read.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number in STOP_SIGNALS:
        signal.signal(number, _exit_on_signal)
    try:
        wire.greet(greeting.encode("ascii"))
        in_background(lambda: _send_heartbeats(wire))
        server.serve()
    finally:
        _ignore_stop_signals()
        server.cancel_all(CLEANUP_SECONDS)
        scratch.release_all()
        # `parents` has been imported only if a module has run.
        parents = sys.modules.get(f"{__package__}.parents")
        if parents:
            parents.end_all()
    # Skips the interpreter's shutdown, since a thread may be stuck on a pipe.
    os._exit(0)
