"""The operations of a file system, other than those that replace a file."""

import grp
import hashlib
import json
import os
import pwd
import stat
from typing import Dict, Iterator, Optional

from .stream import Failure, Request, Stream
from .text import to_bytes, to_text
from .wire import CHUNK_BYTES

NAMES_PER_FRAME = 64
TYPES = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "symlink"}


def look(request: Request, stream: Stream) -> Optional[Dict[str, object]]:
    try:
        info = os.stat(to_bytes(request["path"]), follow_symlinks=request["follow"])
    except (FileNotFoundError, NotADirectoryError):
        return None
    return {
        "type": TYPES.get(stat.S_IFMT(info.st_mode), "other"),
        "size": info.st_size,
        "mode": stat.S_IMODE(info.st_mode),
        "uid": info.st_uid,
        "gid": info.st_gid,
        "modifiedMs": info.st_mtime_ns / 1e6,
    }


def _contents(request: Request, stream: Stream) -> Iterator[bytes]:
    # Without O_NONBLOCK, opening a named pipe would hang where no timeout can reach it.
    fd = os.open(to_bytes(request["path"]), os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        if not stat.S_ISREG(os.fstat(fd).st_mode):
            raise Failure("it is not a regular file")
        left_bytes = request.get("length", float("inf"))
        while left_bytes > 0:
            stream.check()
            chunk = os.read(fd, min(CHUNK_BYTES, left_bytes))
            if not chunk:
                return
            left_bytes -= len(chunk)
            yield chunk
    finally:
        os.close(fd)


def read(request: Request, stream: Stream) -> None:
    for chunk in _contents(request, stream):
        stream.send(chunk)


def sha256(request: Request, stream: Stream) -> str:
    digest = hashlib.sha256()
    for chunk in _contents(request, stream):
        digest.update(chunk)
    return digest.hexdigest()


def list_folder(request: Request, stream: Stream) -> None:
    names = os.listdir(to_bytes(request["path"]))
    for start in range(0, len(names), NAMES_PER_FRAME):
        stream.send(json.dumps([to_text(name) for name in names[start : start + NAMES_PER_FRAME]]).encode("ascii"))


def make_folder(request: Request, stream: Stream) -> None:
    path, mode = to_bytes(request["path"]), request.get("mode", 0o777)
    if request.get("parents"):
        _make_with_parents(path, mode)
    else:
        os.mkdir(path, mode)


def _make_with_parents(path: bytes, mode: int) -> None:
    """Whether os.makedirs gives the mode to the parents too depends on the version."""
    if not os.path.lexists(os.path.dirname(path)):
        _make_with_parents(os.path.dirname(path), mode)
    os.makedirs(path, mode, exist_ok=True)


def read_link(request: Request, stream: Stream) -> str:
    return to_text(os.readlink(to_bytes(request["path"])))


def unlink(request: Request, stream: Stream) -> None:
    os.unlink(to_bytes(request["path"]))


def set_attributes(request: Request, stream: Stream) -> None:
    path = to_bytes(request["path"])
    # The owner comes first, for a change of owner clears the setuid bit.
    if "uid" in request or "gid" in request:
        os.lchown(path, request.get("uid", -1), request.get("gid", -1))
    if "mode" in request and not os.path.islink(path):
        os.chmod(path, request["mode"])


def id_of(request: Request, stream: Stream) -> Optional[int]:
    name = os.fsdecode(to_bytes(request["name"]))
    try:
        return pwd.getpwnam(name).pw_uid if request["kind"] == "user" else grp.getgrnam(name).gr_gid
    except (KeyError, ValueError):
        return None
