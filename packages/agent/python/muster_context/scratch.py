"""Private temporary folders.

Two contexts may hold the same folder: the context that made it, and the supervisor's context, which runs the command
and outlives the agent. Each holds a shared lock on the folder, and the last to release it removes it. A context that is
killed cannot do that, so the next context to make a folder in the same place removes the folders that nobody holds.
"""

import fcntl
import os
import re
import time
from contextlib import contextmanager, suppress
from typing import Dict, Iterator, Optional, Set

from .stream import Failure, Request, Stream
from .text import to_bytes, to_text

NAME = re.compile(rb"muster-[0-9a-f]{24}")
# A new folder is unlocked for a moment, so a young folder is never taken for an abandoned one.
MIN_ABANDONED_AGE_SECONDS = 60

_locks: Dict[bytes, int] = {}
_swept: Set[bytes] = set()


def make(request: Request, stream: Stream) -> str:
    return to_text(_make(for_programs=False))


@contextmanager
def temporary(for_programs: bool = False) -> Iterator[str]:
    path = _make(for_programs)
    try:
        yield os.fsdecode(path)
    finally:
        _release(path)


def _make(for_programs: bool) -> bytes:
    name = b"muster-" + os.urandom(12).hex().encode("ascii")
    parents = [os.environb.get(b"TMPDIR", b""), b"/tmp", b"/var/tmp", b"/dev/shm", os.environb.get(b"HOME", b"")]
    for parent in filter(os.path.isabs, parents):
        path = os.path.join(parent, name)
        with suppress(OSError):
            if for_programs and os.statvfs(parent).f_flag & getattr(os, "ST_NOEXEC", 0):
                continue
            os.mkdir(path, 0o700)
            _hold(path)
            _sweep(parent)
            return path
    wanted = "writable, and mounted without noexec" if for_programs else "writable"
    raise Failure("none of $TMPDIR, /tmp, /var/tmp, /dev/shm and the home folder is " + wanted)


def _sweep(parent: bytes) -> None:
    if parent in _swept:
        return
    _swept.add(parent)
    with suppress(OSError):
        for name in filter(NAME.fullmatch, os.listdir(parent)):
            _remove_if_abandoned(os.path.join(parent, name))


def _remove_if_abandoned(path: bytes) -> None:
    with suppress(OSError):
        fd = _open(path)
        try:
            found = os.fstat(fd)
            if found.st_uid == os.geteuid() and time.time() - found.st_mtime > MIN_ABANDONED_AGE_SECONDS:
                # This fails if somebody holds the folder, and also on a file system that has no locks.
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _remove(path)
        finally:
            os.close(fd)


def discard(request: Request, stream: Stream) -> None:
    _release(to_bytes(request["path"]))


@contextmanager
def holding(folder: Optional[str]) -> Iterator[None]:
    path = to_bytes(folder or "")
    if not path or path in _locks:
        yield
        return
    _hold(path)
    try:
        yield
    finally:
        _release(path)


def release_all() -> None:
    for path in list(_locks):
        _release(path)


def _open(path: bytes) -> int:
    return os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)


def _hold(path: bytes) -> None:
    _locks[path] = _open(path)
    # Some file systems have no locks.
    with suppress(OSError):
        fcntl.flock(_locks[path], fcntl.LOCK_SH | fcntl.LOCK_NB)


def _release(path: bytes) -> None:
    fd = _locks.pop(path, None)
    if fd is None:
        return
    try:
        if not _has_other_holder(fd):
            _remove(path)
    finally:
        os.close(fd)


def _has_other_holder(fd: int) -> bool:
    try:
        # Unlocking first means that if two holders release the folder together, one of them gets the exclusive lock.
        fcntl.flock(fd, fcntl.LOCK_UN)
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _remove(path: bytes) -> None:
    with suppress(OSError):
        return os.rmdir(path)
    import shutil

    # A command may have left folders that even their owner cannot empty.
    for parent, folders, _ in os.walk(path):
        for folder in (os.path.join(parent, name) for name in folders):
            if not os.path.islink(folder) and not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
                with suppress(OSError):
                    os.chmod(folder, 0o700)
    shutil.rmtree(os.fsdecode(path), ignore_errors=True)
