"""The operations of a file system, other than those that replace a file."""

import errno
import grp
import hashlib
import json
import os
import pwd
import stat
from typing import Dict, Iterable, Iterator, Optional

from .folder import Folder, closing_fd, walk_to
from .stream import Request, Stream
from .text import from_locale, to_bytes, to_text
from .wire import CHUNK_BYTES

NAMES_PER_FRAME = 64
TYPES = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "symlink"}
BLOCK_BYTES = 4096
ZERO_BLOCK = bytes(BLOCK_BYTES)


def _stat(request: Request) -> Optional[os.stat_result]:
    try:
        if request["plain"]:
            return os.stat(to_bytes(request["root"]), follow_symlinks=request["follow"])
        with walk_to(request) as (folder, name):
            return folder.stat(name)
    except (FileNotFoundError, NotADirectoryError):
        return None


def file_info(request: Request, stream: Stream) -> Optional[Dict[str, object]]:
    info = _stat(request)
    if not info:
        return None
    return {
        "type": TYPES.get(stat.S_IFMT(info.st_mode), "other"),
        "size": info.st_size,
        "mode": stat.S_IMODE(info.st_mode),
        "uid": info.st_uid,
        "gid": info.st_gid,
        "modifiedMs": info.st_mtime_ns / 1e6,
        # A file of one block or less may be stored in its inode, and so take no block without being sparse.
        "sparse": info.st_size > max(BLOCK_BYTES, info.st_blocks * 512),
        "device": info.st_dev,
    }


def _contents(request: Request, stream: Stream) -> Iterator[bytes]:
    with walk_to(request) as (folder, name):
        fd = folder.open_file(name, os.O_RDONLY)
    with closing_fd(fd):
        left_bytes = request.get("length", float("inf"))
        while left_bytes > 0:
            stream.check()
            chunk = os.read(fd, min(CHUNK_BYTES, left_bytes))
            if not chunk:
                return
            left_bytes -= len(chunk)
            yield chunk


def read(request: Request, stream: Stream) -> None:
    for chunk in _contents(request, stream):
        stream.send(chunk)


def sha256(request: Request, stream: Stream) -> str:
    digest = hashlib.sha256()
    for chunk in _contents(request, stream):
        digest.update(chunk)
    return digest.hexdigest()


def sync(request: Request, stream: Stream) -> None:
    with walk_to(request) as (folder, name):
        folder.sync(name)
        folder.sync()


def list_folder(request: Request, stream: Stream) -> None:
    with walk_to(request) as (folder, name), closing_fd(folder.open(name, os.O_RDONLY | os.O_DIRECTORY)) as fd:
        names = [from_locale(name) for name in os.listdir(fd)]
    for start in range(0, len(names), NAMES_PER_FRAME):
        stream.send(json.dumps(names[start : start + NAMES_PER_FRAME]).encode("ascii"))


def make_folder(request: Request, stream: Stream) -> None:
    parents = request.get("parents", False)
    with walk_to(request, parents) as (folder, name):
        try:
            os.mkdir(name, request.get("mode", 0o777), dir_fd=folder.fd)
        except OSError:
            found = folder.stat(name)
            if not (parents and found and stat.S_ISDIR(found.st_mode)):
                raise
        if parents:
            folder.sync()


def read_link(request: Request, stream: Stream) -> str:
    with walk_to(request) as (folder, name):
        return to_text(os.readlink(name, dir_fd=folder.fd))


def unlink(request: Request, stream: Stream) -> None:
    with walk_to(request) as (folder, name):
        os.unlink(name, dir_fd=folder.fd)


def remove_folder(request: Request, stream: Stream) -> None:
    with walk_to(request) as (folder, name):
        os.rmdir(name, dir_fd=folder.fd)


def real_path(request: Request, stream: Stream) -> str:
    with walk_to(request) as (folder, name):
        return to_text(folder.path_of(name))


def set_attributes(request: Request, stream: Stream) -> None:
    with walk_to(request) as (folder, name):
        try:
            fd = folder.open(name, os.O_RDONLY)
        except OSError as error:
            # A link cannot be opened, nor can a file whose mode denies its owner. Root is never denied.
            if error.errno not in (errno.ELOOP, errno.EACCES):
                raise
            if "uid" in request or "gid" in request:
                os.chown(name, request.get("uid", -1), request.get("gid", -1), dir_fd=folder.fd, follow_symlinks=False)
            if "mode" in request and error.errno == errno.EACCES:
                os.chmod(name, request["mode"], dir_fd=folder.fd)
            return
        with closing_fd(fd):
            folder.refuse_planted_hard_link(os.fstat(fd))
            apply_attributes(fd, request)
            os.fsync(fd)


def id_of(request: Request, stream: Stream) -> Optional[int]:
    name = os.fsdecode(to_bytes(request["name"]))
    try:
        return pwd.getpwnam(name).pw_uid if request["kind"] == "user" else grp.getgrnam(name).gr_gid
    except (KeyError, ValueError):
        return None


def apply_attributes(fd: int, wanted: Request) -> None:
    """Changes only what differs, since any chown clears setuid bits and capabilities. So chown also precedes chmod."""
    if not {"mode", "uid", "gid"} & wanted.keys():
        return
    now = os.fstat(fd)
    changes_owner = (wanted.get("uid", now.st_uid), wanted.get("gid", now.st_gid)) != (now.st_uid, now.st_gid)
    if changes_owner:
        os.fchown(fd, wanted.get("uid", -1), wanted.get("gid", -1))
    if "mode" in wanted and (changes_owner or wanted["mode"] != stat.S_IMODE(now.st_mode)):
        os.fchmod(fd, wanted["mode"])


def create_file(folder: Folder, name: bytes, request: Request) -> int:
    mode = 0o600 if "mode" in request else request.get("newMode", 0o666)
    return folder.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)


def write_content(fd: int, chunks: Iterable[bytes], request: Request) -> None:
    """Fills an empty file. With "sparse", each block of zeros is skipped, and so becomes a hole."""
    size = 0
    for chunk in chunks:
        (_write_around_zeros if request.get("sparse") else write_at)(fd, chunk, size)
        size += len(chunk)
    # A write clears setuid. For an empty file there is no write, so this truncation does it.
    if size == 0:
        os.ftruncate(fd, 0)


def write_at(fd: int, chunk: bytes, position: int) -> None:
    done = 0
    while done < len(chunk):
        done += os.pwrite(fd, chunk[done:], position + done)


def _write_around_zeros(fd: int, chunk: bytes, position: int) -> None:
    # The file is extended first. After a write past its end, XFS would preallocate the space of the next hole.
    os.ftruncate(fd, position + len(chunk))
    for start in range(-(position % BLOCK_BYTES), len(chunk), BLOCK_BYTES):
        block = chunk[max(0, start) : start + BLOCK_BYTES]
        if not ZERO_BLOCK.startswith(block):
            write_at(fd, block, position + max(0, start))
