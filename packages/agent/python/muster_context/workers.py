"""Threads. None of them keeps the process alive."""

import queue
import resource
import threading
from typing import Callable

MAX_IDLE_THREADS = 16


class NoThread(RuntimeError):
    def __init__(self) -> None:
        max_processes = resource.getrlimit(resource.RLIMIT_NPROC)[0]
        limit = (
            ""
            if max_processes == resource.RLIM_INFINITY
            else f": threads count towards the user's nproc limit of {max_processes}"
        )
        super().__init__("the context cannot start another thread" + limit)


def in_background(task: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=task, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        raise NoThread() from None
    return thread


class ThreadPool:
    """Starts every task at once, since any task may last for hours.

    Idle threads are used again, because a push of many small files makes several requests for each file.
    """

    def __init__(self) -> None:
        self._tasks: queue.Queue[Callable[[], None]] = queue.Queue()
        self._idle = 0
        self._lock = threading.Lock()

    def start(self, task: Callable[[], None]) -> None:
        with self._lock:
            if self._idle > 0:
                self._idle -= 1
            else:
                in_background(self._work)
        self._tasks.put(task)

    def _work(self) -> None:
        while True:
            self._tasks.get()()
            with self._lock:
                if self._idle >= MAX_IDLE_THREADS:
                    return
                self._idle += 1
