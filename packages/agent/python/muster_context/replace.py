"""Puts a draft beside a file and renames it into place, so that a reader sees the old file or the new one.

packages/transfer/src/write-file.ts does the same on the agent's own machine.
"""

import errno
import os
import stat
from contextlib import ExitStack, contextmanager, suppress
from typing import Dict, Iterator

from . import in_place
from .files import apply_attributes, create_file, write_content
from .folder import Folder, NoFolder, closing_fd, walk_to
from .stream import Failure, Request, Stream
from .text import to_bytes

# These vouch for the old content. The kernel drops or renews them when a file is written.
BOUND_TO_CONTENT = ("security.capability", "security.ima", "security.evm")
ACL = "system.posix_acl_access"
ONLY_ROOT = "only root can give a new file that owner and group"
APPEND_ONLY = "its folder is immutable or append-only"


class CannotRename(Failure):
    """A rename will not do for this file, though writing in place may."""


def write(request: Request, stream: Stream) -> bool:
    """Says whether it wrote in place."""
    try:
        with walk_to(request, request.get("makeParents", False)) as (folder, name):
            return _write(folder, name, request, stream)
    except NoFolder:
        path = os.path.normpath(os.path.join(request["root"], request["path"]))
        raise Failure("there is no folder " + os.path.dirname(path)) from None


def write_link(request: Request, stream: Stream) -> None:
    target = to_bytes(request["target"])
    with walk_to(request) as (folder, name):
        if not folder.stat(name):
            os.symlink(target, name, dir_fd=folder.fd)
            return
        if folder.is_append_only():
            raise Failure(APPEND_ONLY)
        with _draft_in(folder.fd, _draft_name()) as draft:
            os.symlink(target, draft, dir_fd=folder.fd)
            os.rename(draft, name, src_dir_fd=folder.fd, dst_dir_fd=folder.fd)


def _write(folder: Folder, name: bytes, request: Request, stream: Stream) -> bool:
    found = folder.stat(name)
    kind = found and stat.S_IFMT(found.st_mode)
    if kind not in (None, stat.S_IFREG, stat.S_IFLNK):
        raise Failure("it is a folder" if kind == stat.S_IFDIR else "it is not a regular file")

    exists = kind == stat.S_IFREG
    # Outside Linux, Python has no means to give a new file the ACL of the old.
    if kind != stat.S_IFLNK and (request.get("inPlace") or (exists and not hasattr(os, "listxattr"))):
        in_place.write(folder, name, exists, request, stream)
        return True
    try:
        if folder.is_append_only():
            raise CannotRename(APPEND_ONLY)
        (_replace if exists else _create)(folder, name, request, stream)
    except CannotRename as obstacle:
        raise _with_advice(obstacle, folder, name, exists) from None
    return False


def _create(folder: Folder, name: bytes, request: Request, stream: Stream) -> None:
    """The draft is made where the file will be, so the system gives it the group, ACL and label that are due there."""
    with _draft_in(folder.fd, _draft_name()) as draft:
        with closing_fd(create_file(folder, draft, request)) as fd:
            _fill(fd, request, stream)
        os.rename(draft, name, src_dir_fd=folder.fd, dst_dir_fd=folder.fd)


def _replace(folder: Folder, name: bytes, request: Request, stream: Stream) -> None:
    """The draft lies in a private folder, so that nobody opens it on the strength of rights that it has in passing."""
    with ExitStack() as stack:
        with _obstacle("it cannot be read", errno.EACCES):
            old = stack.enter_context(closing_fd(folder.open_file(name, os.O_RDONLY)))
        info = os.fstat(old)
        if info.st_nlink > 1:
            raise CannotRename("it has other hard links, which would keep the old content")

        draft = _draft_name()
        with _obstacle("its folder cannot be written", errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT):
            os.mkdir(draft, 0o700, dir_fd=folder.fd)
        stack.callback(os.rmdir, draft, dir_fd=folder.fd)
        hidden = stack.enter_context(closing_fd(folder.open(draft, os.O_RDONLY | os.O_DIRECTORY)))
        # A default ACL or the umask may have taken the owner's own rights from it.
        if not os.access(".", os.W_OK | os.X_OK, dir_fd=hidden):
            os.fchmod(hidden, 0o700)
        stack.enter_context(_draft_in(hidden, draft))
        fd = stack.enter_context(closing_fd(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=hidden)))

        uid, gid = request.get("uid", info.st_uid), request.get("gid", info.st_gid)
        changes_owner = (uid, gid) != (info.st_uid, info.st_gid)
        if changes_owner:
            _apply_wanted(fd, {"uid": uid, "gid": gid})
        with _obstacle(ONLY_ROOT, errno.EPERM, errno.EINVAL):
            apply_attributes(fd, {"uid": uid, "gid": gid})
        with _obstacle("its extended attributes cannot be copied", errno.EPERM, errno.EACCES, errno.ENOTSUP):
            _copy_attributes(old, fd)
        # What was setuid to one user must not become setuid to another.
        if changes_owner:
            os.fchown(fd, uid, gid)
        _fill(fd, request, stream)
        with _obstacle("it is a mount point", errno.EBUSY), _obstacle("it cannot be renamed over", errno.EPERM):
            os.rename(draft, name, src_dir_fd=hidden, dst_dir_fd=folder.fd)


def _extended_attributes(fd: int) -> Dict[str, bytes]:
    try:
        return {key: os.getxattr(fd, key) for key in os.listxattr(fd) if key not in BOUND_TO_CONTENT}
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}


def _copy_attributes(old: int, new: int) -> None:
    wanted, inherited = _extended_attributes(old), _extended_attributes(new)
    if ACL in inherited and ACL not in wanted:
        os.removexattr(new, ACL)
    # The mode may forbid setting the other attributes, and setting it may spoil an ACL.
    for key, value in wanted.items():
        if not key.startswith("system.") and inherited.get(key) != value:
            os.setxattr(new, key, value)
    apply_attributes(new, {"mode": stat.S_IMODE(os.fstat(old).st_mode)})
    for key, value in wanted.items():
        if key.startswith("system."):
            os.setxattr(new, key, value)


def _apply_wanted(fd: int, wanted: Request) -> None:
    try:
        apply_attributes(fd, wanted)
    except PermissionError:
        raise Failure(ONLY_ROOT) from None


def _fill(fd: int, request: Request, stream: Stream) -> None:
    write_content(fd, stream.receive(), request)
    _apply_wanted(fd, request)
    # Or a crash could leave the new name on a file with nothing in it.
    os.fsync(fd)
    stream.check()


def _draft_name() -> bytes:
    return b".muster-" + os.urandom(8).hex().encode("ascii") + b".tmp"


@contextmanager
def _draft_in(folder_fd: int, draft: bytes) -> Iterator[bytes]:
    try:
        yield draft
    except BaseException:
        with suppress(OSError):
            os.unlink(draft, dir_fd=folder_fd)
        raise


@contextmanager
def _obstacle(reason: str, *codes: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in codes:
            raise CannotRename(reason) from None
        raise


def _with_advice(obstacle: Failure, folder: Folder, name: bytes, exists: bool) -> Exception:
    """Names the option if it would help, and otherwise says what stops any write."""
    try:
        if exists:
            os.close(in_place.open_for_writing(folder, name))
        elif not os.access(".", os.W_OK, dir_fd=folder.fd):
            return obstacle
    except OSError as error:
        return obstacle if error.errno == errno.ETXTBSY else error
    return Failure(f"{obstacle}; to write it in place, use --in-place or in_place=true")
