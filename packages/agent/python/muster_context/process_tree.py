"""Finds and stops every process of a command, by the same rules as src/supervisor/process-tree.ts."""

import os
import signal
import time
from contextlib import suppress
from typing import List, NamedTuple, Optional, Sequence, Set, Tuple, Union

from .text import read_optional

MARKER_VARIABLE = b"MUSTER_RUN"

# The time between TERM and KILL.
GRACE_SECONDS = 5
# How long to wait after KILL. A process that lasts longer is stuck in the kernel, or belongs to another user.
KILL_TIMEOUT_SECONDS = 20


class Process(NamedTuple):
    pid: int
    start_ticks: int
    parent: int
    session: int
    dead: bool


def _inspect(pid: int) -> Optional[Process]:
    # The program's name comes second, in parentheses, and may hold anything. See proc(5) for the rest.
    fields = read_optional(f"/proc/{pid}/stat").rpartition(b")")[2].split()
    if len(fields) < 20:
        return None
    dead = fields[0] in b"ZX" and int(fields[17]) <= 1
    return Process(pid, int(fields[19]), int(fields[1]), int(fields[3]), dead)


def _parents_first(processes: List[Process]) -> List[Process]:
    """Parents are signalled first, since a shell that outlived its child would go on to its next command."""
    parents = {each.pid: each.parent for each in processes}

    def depth(process: Process) -> int:
        count, pid = 0, process.parent
        while pid in parents and count < len(parents):
            count, pid = count + 1, parents[pid]
        return count

    return sorted(processes, key=depth)


class Tree:
    """The leader's session, its descendants, and the orphans that inherited its marker."""

    def __init__(self, leader: Process, marker: bytes) -> None:
        self._since_ticks = leader.start_ticks
        self._entry = MARKER_VARIABLE + b"=" + marker
        self._known: Set[Tuple[int, int]] = {leader[:2]}
        self._sessions = {leader.pid}
        self._living: List[Process] = []

    def count(self) -> int:
        processes = (_inspect(int(name)) for name in os.listdir("/proc") if name.isdigit())
        others = {each for each in processes if each and each.start_ticks >= self._since_ticks}
        found = {each for each in others if each[:2] in self._known or self._is_marked(each)}
        # The leaders of the run's sessions are in `found`. Any other process with such a pid has a recycled one.
        self._sessions -= {each.pid for each in others - found}
        tree: Set[Process] = set()
        while True:
            tree |= found
            self._known |= {each[:2] for each in found}
            self._sessions |= {each.pid for each in found if each.session == each.pid}
            pids = {each.pid for each in tree}
            found = {each for each in others - tree if each.parent in pids or each.session in self._sessions}
            if not found:
                break
        self._living = _parents_first([each for each in tree if not each.dead])
        return len(self._living)

    def send(self, number: int) -> None:
        """Signals the processes that `count` last found, one by one, unless a pid has been recycled since."""
        for target in self._living:
            now = _inspect(target.pid)
            if target.pid > 1 and target.pid != os.getpid() and now and now[:2] == target[:2]:
                with suppress(OSError):
                    os.kill(target.pid, number)

    def _is_marked(self, process: Process) -> bool:
        return self._entry in read_optional(f"/proc/{process.pid}/environ").split(b"\0")


class Group:
    """The process group that the command leads. Without /proc, no other process of the command can be found."""

    def __init__(self, leader_pid: int) -> None:
        if leader_pid <= 1 or leader_pid == os.getpgrp():
            raise ValueError("not the process group of a command")
        self._id = leader_pid
        self._gone = False

    def count(self) -> int:
        self.send(0)
        return 0 if self._gone else 1

    def send(self, number: int) -> None:
        # Once the group is empty, its number may be given to another.
        if self._gone:
            return
        try:
            os.killpg(self._id, number)
        except OSError as error:
            self._gone = isinstance(error, ProcessLookupError)


Processes = Union[Tree, Group]


def processes_of(child_pid: int, parent_pid: int, marker: bytes) -> Processes:
    """The child must lead a session of its own, and not have been waited for yet."""
    leader = _inspect(child_pid)
    # If /proc belongs to another pid namespace, it describes unrelated processes.
    return Tree(leader, marker) if leader and leader.parent == parent_pid else Group(child_pid)


def stop(processes: Processes, first_signals: Sequence[int] = (signal.SIGTERM,)) -> int:
    """The signals, a grace period, then KILL. Returns how many are left: 0, unless some cannot be killed."""
    left = processes.count()
    for number in first_signals:
        processes.send(number)
    # A stopped process would not see TERM until it was killed.
    processes.send(signal.SIGCONT)
    kill_at = time.monotonic() + GRACE_SECONDS
    pause_seconds = 0.005
    while left > 0 and time.monotonic() < kill_at + KILL_TIMEOUT_SECONDS:
        time.sleep(pause_seconds)
        pause_seconds = min(2 * pause_seconds, 0.1)
        left = processes.count()
        if time.monotonic() >= kill_at:
            processes.send(signal.SIGKILL)
    return left
