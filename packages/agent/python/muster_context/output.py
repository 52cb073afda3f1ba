"""Reads one of a command's pipes, and passes on what fits its limit."""

import os
import select
import subprocess
import time
from contextlib import suppress
from typing import Callable, Optional

from .stream import Cancelled
from .wire import CHUNK_BYTES
from .workers import in_background

# After the command exits, a child such as the `tee` of `> >(tee log)` gets this long to write the rest.
OUTPUT_GRACE_SECONDS = 0.1
# The most that a pipe can hold, unless root raised it.
MAX_PIPE_BYTES = 1024 * 1024
# Dropping output at full speed would let one `yes` take two cores from the machine's real work.
DROPPED_BYTES_PER_SECOND = 50 * 1024 * 1024
# While a pipe is silent, its reader checks this often whether the command has ended.
POLL_MS = 250


class Output:
    def __init__(self, deliver: Callable[[bytes], None], limit_bytes: int) -> None:
        self.truncated = False
        self._deliver = deliver
        self._remaining_bytes = limit_bytes
        self._deadline: Optional[float] = None
        self._read_fd, self.write_fd = os.pipe()
        try:
            self._thread = in_background(self._relay)
        except RuntimeError:
            os.close(self._read_fd)
            os.close(self.write_fd)
            raise

    def note_exit(self) -> None:
        self._deadline = time.monotonic() + OUTPUT_GRACE_SECONDS

    def wait(self) -> None:
        self._thread.join()

    def _relay(self) -> None:
        poller = select.poll()
        poller.register(self._read_fd, select.POLLIN)
        try:
            while self._deadline is None or time.monotonic() < self._deadline:
                if poller.poll(POLL_MS if self._deadline is None else 10) and not self._read_once(CHUNK_BYTES):
                    return
            # On a slow link, sending may have used up the grace period while the last output was still in the pipe.
            if not poller.poll(0) or self._read_once(MAX_PIPE_BYTES):
                self._hand_over_to_cat()
        finally:
            os.close(self._read_fd)

    def _read_once(self, max_bytes: int) -> bool:
        """Returns False at the end of the pipe."""
        data = os.read(self._read_fd, max_bytes)
        kept = data[: self._remaining_bytes]
        self._remaining_bytes -= len(kept)
        try:
            self._deliver(kept)
        except Cancelled:
            self.truncated, self._remaining_bytes = True, 0
        if len(kept) < len(data):
            self.truncated = True
            time.sleep(len(data) / DROPPED_BYTES_PER_SECOND)
        return bool(data)

    def _hand_over_to_cat(self) -> None:
        """A daemon still holds the pipe, and would die of SIGPIPE if nobody read it. This `cat` exits when it does."""
        null = subprocess.DEVNULL
        with suppress(OSError, RuntimeError):
            sink = subprocess.Popen(["cat"], stdin=self._read_fd, stdout=null, stderr=null, start_new_session=True)
            in_background(sink.wait)
