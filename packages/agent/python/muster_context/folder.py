"""Reaches a file through open folders, so that a link that someone plants meanwhile cannot redirect the walk.

The rules are those of FileSystem in packages/transfer/src/file-system.ts.
"""

import errno
import os
import stat
import time
from contextlib import contextmanager, suppress
from typing import Iterator, List, Optional, Tuple

from .stream import Failure, Request
from .text import to_bytes, to_text

# As in the kernel.
MAX_LINKS = 40
# The clock that stamps files may stand still for 10 ms.
CLOCK_TICK_SECONDS = 0.02
# O_PATH opens a folder that may be entered but not listed.
FOLDER_FLAGS = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY


class NoFolder(FileNotFoundError):
    """A folder on the way is missing."""


def _names_in(path: bytes) -> List[bytes]:
    return [name for name in path.split(b"/") if name]


def _is_in_proc(link: os.stat_result) -> bool:
    return os.path.exists("/proc/self") and link.st_dev == os.stat("/proc/self").st_dev


class Folder:
    """The open folder that a walk has reached. Only `follow` follows a link in it."""

    def __init__(self) -> None:
        self.fd = os.open("/", FOLDER_FLAGS)
        self._path = b"/"
        self._links = 0
        # Set in /proc. Only the kernel can follow a link such as /proc/1/root, and nobody can plant one there.
        self._follows_links = False

    def open(self, name: bytes, flags: int, mode: int = 0o600) -> int:
        # Without O_NONBLOCK, opening a named pipe would hang where no timeout can reach it.
        flags |= os.O_NONBLOCK | os.O_NOCTTY | (0 if self._follows_links else os.O_NOFOLLOW)
        return os.open(name, flags, mode, dir_fd=self.fd)

    def path_of(self, name: bytes) -> bytes:
        return os.path.normpath(os.path.join(self._path, name))

    def open_file(self, name: bytes, flags: int) -> int:
        """Opens a regular file, and nothing else."""
        try:
            fd = self.open(name, flags)
        except OSError as error:
            if error.errno not in (errno.ELOOP, errno.ENXIO):
                raise
        else:
            if stat.S_ISREG(os.fstat(fd).st_mode):
                return fd
            os.close(fd)
        raise Failure("it is not a regular file")

    def stat(self, name: bytes) -> Optional[os.stat_result]:
        try:
            return os.stat(name, dir_fd=self.fd, follow_symlinks=self._follows_links)
        except FileNotFoundError:
            return None

    def sync(self, name: bytes = b".") -> None:
        """Skips what cannot be synced: a link, or what this user cannot open, such as a write-only drop folder."""
        try:
            with closing_fd(self.open(name, os.O_RDONLY)) as fd:
                os.fsync(fd)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.ELOOP, errno.EINVAL):
                raise

    def is_append_only(self) -> bool:
        """Whether the folder is append-only or immutable. The test is that not even its owner can set its times."""
        info = os.fstat(self.fd)
        try:
            if info.st_uid == os.geteuid():
                os.utime(".", (info.st_atime, time.time()), dir_fd=self.fd)
        except OSError as error:
            return error.errno == errno.EPERM
        return False

    def refuse_planted_hard_link(self, file: os.stat_result) -> None:
        """Without fs.protected_hardlinks, a user can give /etc/shadow a second name in a folder of their own."""
        uid = os.fstat(self.fd).st_uid
        if stat.S_ISREG(file.st_mode) and file.st_nlink > 1 and uid not in (0, os.geteuid(), file.st_uid):
            raise Failure(f"it has other hard links, and its folder belongs to user {uid} while it does not")

    def enter(self, name: bytes, make: bool = False) -> None:
        try:
            fd = self.open(name, FOLDER_FLAGS)
        except FileNotFoundError as error:
            if not make:
                raise NoFolder(*error.args) from None
            with suppress(FileExistsError):
                os.mkdir(name, dir_fd=self.fd)
            self.sync()
            fd = self.open(name, FOLDER_FLAGS)
        os.close(self.fd)
        self.fd, self._path, self._follows_links = fd, self.path_of(name), False

    def follow(self, path: bytes, make_parents: bool = False) -> bytes:
        """Walks to the folder that holds the path's last name, following trusted links, and returns that name."""
        *parents, last = _names_in(path) or [b"."]
        for name in parents:
            try:
                self.enter(name, make_parents)
            except OSError as error:
                if error.errno not in (errno.ENOTDIR, errno.ELOOP):
                    raise
                self.enter(self._follow_link(name))
        return self._follow_link(last)

    def _follow_link(self, name: bytes) -> bytes:
        link = self.stat(name)
        if not link or not stat.S_ISLNK(link.st_mode):
            return name
        if _is_in_proc(link):
            self._follows_links = True
            return name
        self._links += 1
        if self._links > MAX_LINKS:
            raise Failure("too many symbolic links")

        # The owner and the target must be read from the same link. If someone swaps the link away and back, its ctime
        # shows it, but only once the clock has ticked.
        if abs(time.time() - link.st_ctime) < CLOCK_TICK_SECONDS:
            time.sleep(CLOCK_TICK_SECONDS)
        target = os.readlink(name, dir_fd=self.fd)
        again = os.lstat(name, dir_fd=self.fd)
        if (again.st_ino, again.st_ctime_ns) != (link.st_ino, link.st_ctime_ns):
            return self._follow_link(name)

        path = to_text(os.path.join(self._path, name))
        if os.path.isabs(target):
            self.enter(b"/")
        end = self.follow(target)
        if link.st_uid in (0, os.geteuid()):
            return end
        found = None if self._follows_links else self.stat(end)
        if found and found.st_uid == link.st_uid:
            return end
        raise Failure(f"the link {path} belongs to user {link.st_uid}, and what it leads to does not")


@contextmanager
def closing_fd(fd: int) -> Iterator[int]:
    try:
        yield fd
    finally:
        os.close(fd)


@contextmanager
def walk_to(request: Request, make_parents: bool = False) -> Iterator[Tuple[Folder, bytes]]:
    """Yields the folder that holds the request's location, and its name there. The name need not exist."""
    folder = Folder()
    try:
        name = folder.follow(to_bytes(request["root"]), make_parents)
        for inner in _names_in(to_bytes(request["path"])):
            folder.enter(name, make_parents)
            name = inner
        yield folder, name
    finally:
        os.close(folder.fd)
