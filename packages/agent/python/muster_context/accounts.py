"""What src/contexts/keep-warm.ts needs to know of the accounts behind this process."""

import os
import pwd
import re
from contextlib import suppress
from typing import Iterator, List, Set

from .stream import Request, Stream
from .text import read_optional

# The start of a line that is about one user, and not about a group, a range or everybody.
NAME = re.compile(rb"\s*([A-Za-z_][\w.$@-]*)[:\s]")


def stamp(request: Request, stream: Stream) -> str:
    """It changes with the accounts of this user and of the one who ran sudo, with their lines in the `tables`, and with
    any of the `files`. A folder stands for its files too.
    """
    uids = [os.getuid(), *(int(word) for word in [os.environ.get("SUDO_UID", "")] if word.isdigit())]
    users: List[pwd.struct_passwd] = []
    for uid in uids:
        # A container may run under a number that has no name.
        with suppress(KeyError):
            users.append(pwd.getpwuid(uid))
    names = {os.fsencode(user.pw_name) for user in users}
    state = [
        # By the name service, as they may be in no file.
        [(tuple(user), sorted(os.getgrouplist(user.pw_name, user.pw_gid))) for user in users],
        [line for path in _within(request["tables"]) for line in _lines_about(names, path)],
        [_version_of(path) for path in _within(request["files"])],
    ]
    return format(hash(repr(state)), "x")


def in_use() -> List[int]:
    """The users that have a process for as long as this one lives. Its parent may be a sudo of its caller's."""
    parent = re.search(rb"^Uid:\s+(\d+)", read_optional(f"/proc/{os.getppid()}/status"), re.MULTILINE)
    return [os.getuid(), *([int(parent.group(1))] if parent else [])]


def _within(paths: List[str]) -> Iterator[str]:
    for path in paths:
        yield path
        with suppress(OSError):
            yield from (os.path.join(path, name) for name in sorted(os.listdir(path)))


def _lines_about(names: Set[bytes], path: str) -> Iterator[bytes]:
    for line in read_optional(path).splitlines():
        named = NAME.match(line)
        if not named or named.group(1) in names:
            yield line


def _version_of(path: str) -> object:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns
