"""Writes into the existing file, as cp does, but only once all of the data has arrived."""

import errno
import os
import tempfile
from contextlib import suppress
from typing import IO, Iterator

from .files import apply_attributes, create_file, write_at, write_content
from .folder import Folder, closing_fd
from .stream import Failure, Request, Stream
from .wire import CHUNK_BYTES

MAX_MEMORY_BYTES = 1024 * 1024


def write(folder: Folder, name: bytes, exists: bool, request: Request, stream: Stream) -> None:
    with tempfile.SpooledTemporaryFile(MAX_MEMORY_BYTES) as content:
        try:
            for chunk in stream.receive():
                content.write(chunk)
            content.flush()
        except OSError as error:
            reason = os.strerror(error.errno or 0).lower()
            raise Failure(f"cannot keep it in {tempfile.gettempdir()} meanwhile: {reason}") from None
        (_overwrite if exists else _create)(folder, name, content, content.tell(), request)


def _read(content: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    content.seek(start)
    for at in range(start, end, CHUNK_BYTES):
        yield content.read(min(CHUNK_BYTES, end - at))


def _create(folder: Folder, name: bytes, content: IO[bytes], size: int, request: Request) -> None:
    with closing_fd(create_file(folder, name, request)) as fd:
        try:
            write_content(fd, _read(content, 0, size), request)
            apply_attributes(fd, request)
            os.fsync(fd)
        except OSError:
            with suppress(OSError):
                os.unlink(name, dir_fd=folder.fd)
            raise


def open_for_writing(folder: Folder, name: bytes) -> int:
    try:
        return folder.open_file(name, os.O_WRONLY)
    except OSError as error:
        if error.errno == errno.EPERM:
            raise Failure("it is immutable or append-only") from None
        raise


def _overwrite(folder: Folder, name: bytes, content: IO[bytes], size: int, request: Request) -> None:
    with closing_fd(open_for_writing(folder, name)) as fd:
        old = os.fstat(fd)
        folder.refuse_planted_hard_link(old)
        # Applied before writing, so that the new content never has the old permissions. Applied again below, since a
        # write can clear setuid.
        apply_attributes(fd, request)
        if request.get("sparse"):
            os.ftruncate(fd, 0)
            write_content(fd, _read(content, 0, size), request)
        else:
            _overwrite_end_first(fd, old.st_size, content, size)
        apply_attributes(fd, request)
        try:
            os.fsync(fd)
        except OSError as error:
            # A file in /proc or /sys has no disk.
            if error.errno != errno.EINVAL:
                raise


def _overwrite_end_first(fd: int, old_size: int, content: IO[bytes], size: int) -> None:
    """Writes the part that makes the file longer first, so that if the disk is full the old content is still whole."""

    def copy(position: int, end: int) -> None:
        for chunk in _read(content, position, end):
            write_at(fd, chunk, position)
            position += len(chunk)

    try:
        copy(old_size, size)
    except OSError:
        os.ftruncate(fd, old_size)
        raise
    copy(0, min(old_size, size))
    os.ftruncate(fd, size)
