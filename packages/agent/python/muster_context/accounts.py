"""What src/contexts/reuse.ts needs to know about the accounts that this process runs under."""

import os
import pwd
import re
from contextlib import suppress
from typing import Iterator, List, Set

from .stream import Request, Stream
from .text import read_optional

# The start of a line that is about one user, and not about a group, a range or everybody.
NAME = re.compile(rb"\s*([A-Za-z_][\w.$@-]*)[:\s]")


def fingerprint(request: Request, stream: Stream) -> str:
    """A value that changes when the login would come out differently.

    It covers the accounts of this user and of the user who ran sudo, their lines in the request's `tables`, and all of
    the request's `files`. A folder in either list includes the files in it.
    """
    uids = [os.getuid(), *(int(word) for word in [os.environ.get("SUDO_UID", "")] if word.isdigit())]
    users: List[pwd.struct_passwd] = []
    for uid in uids:
        # A container may run under a uid that has no name.
        with suppress(KeyError):
            users.append(pwd.getpwuid(uid))
    names = {os.fsencode(user.pw_name) for user in users}
    state = [
        # These come from the name service, as an account may be in no local file.
        [(tuple(user), sorted(os.getgrouplist(user.pw_name, user.pw_gid))) for user in users],
        [line for path in _with_children(request["tables"]) for line in _lines_about(names, path)],
        [_version_of(path) for path in _with_children(request["files"])],
    ]
    return format(hash(repr(state)), "x")


def in_use() -> List[int]:
    """The users that have a process for as long as this process lives. Its parent may be another user's sudo."""
    parent = re.search(rb"^Uid:\s+(\d+)", read_optional(f"/proc/{os.getppid()}/status"), re.MULTILINE)
    return [os.getuid(), *([int(parent.group(1))] if parent else [])]


def _with_children(paths: List[str]) -> Iterator[str]:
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
