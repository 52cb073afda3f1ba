"""Puts a draft beside a file and renames it into place, so that a reader sees the old file or the new one."""

import os
import stat
from contextlib import contextmanager, suppress
from typing import Iterator, Optional

from .stream import Failure, Request, Stream
from .text import to_bytes, to_text
from .wire import write_all


@contextmanager
def _draft_for(path: bytes) -> Iterator[bytes]:
    folder = os.path.dirname(path)
    draft = os.path.join(folder, b".muster-" + os.urandom(8).hex().encode("ascii") + b".tmp")
    try:
        yield draft
        os.rename(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise


def _look(path: bytes, follow: bool) -> Optional[os.stat_result]:
    try:
        return os.stat(path, follow_symlinks=follow)
    except FileNotFoundError:
        return None


def write(request: Request, stream: Stream) -> None:
    path = to_bytes(request["path"])
    old = _look(path, follow=False)
    if old and stat.S_ISLNK(old.st_mode):
        # A symbolic link stays one, as it does under an editor, unless it leads nowhere.
        old = _look(path, follow=True) if request.get("follow", True) else None
        if old:
            path = os.path.realpath(path)
    if old and not stat.S_ISREG(old.st_mode):
        raise Failure("it is a folder" if stat.S_ISDIR(old.st_mode) else "it is not a regular file")
    if request.get("makeParents"):
        os.makedirs(os.path.dirname(path), exist_ok=True)

    mode = request.get("mode", stat.S_IMODE(old.st_mode) if old else request.get("newMode"))
    with _draft_for(path) as draft:
        try:
            fd = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
        except FileNotFoundError:
            raise Failure("there is no folder " + to_text(os.path.dirname(path))) from None
        try:
            for chunk in stream.receive():
                write_all(fd, chunk)
            # The owner comes first, for a change of owner clears the setuid bit.
            mine = os.fstat(fd)
            owner = request.get("uid", (old or mine).st_uid), request.get("gid", (old or mine).st_gid)
            if owner != (mine.st_uid, mine.st_gid):
                try:
                    os.fchown(fd, *owner)
                except PermissionError:
                    raise Failure("only root can give the new file that owner and group") from None
            if mode is not None:
                os.fchmod(fd, mode)
            # Or a crash could leave the new name on a file with nothing in it.
            os.fsync(fd)
        finally:
            os.close(fd)
        stream.check()


def write_link(request: Request, stream: Stream) -> None:
    with _draft_for(to_bytes(request["path"])) as draft:
        os.symlink(to_bytes(request["target"]), draft)
