"""Writes a temporary file and renames it into place, so that a reader sees either the old file or the new one.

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

# These attributes describe the old content. The kernel drops or renews them when a file is written.
BOUND_TO_CONTENT = ("security.capability", "security.ima", "security.evm")
ACL = "system.posix_acl_access"
ONLY_ROOT = "only root can give a new file that owner and group"
APPEND_ONLY = "its folder is immutable or append-only"


class CannotRename(Failure):
    """The file cannot be replaced by a rename, though writing in place may work."""


def write(request: Request, stream: Stream) -> bool:
    """Returns whether the file was written in place."""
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
        with _removed_on_failure(folder.fd, _new_temp_name()) as temp_name:
            os.symlink(target, temp_name, dir_fd=folder.fd)
            os.rename(temp_name, name, src_dir_fd=folder.fd, dst_dir_fd=folder.fd)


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
    except CannotRename as failure:
        raise _with_advice(failure, folder, name, exists) from None
    return False


def _create(folder: Folder, name: bytes, request: Request, stream: Stream) -> None:
    """The temporary file is made in the target's folder, so that it inherits the right group, ACL and label."""
    with _removed_on_failure(folder.fd, _new_temp_name()) as temp_name:
        with closing_fd(create_file(folder, temp_name, request)) as fd:
            _fill(fd, request, stream)
        os.rename(temp_name, name, src_dir_fd=folder.fd, dst_dir_fd=folder.fd)


def _replace(folder: Folder, name: bytes, request: Request, stream: Stream) -> None:
    """The temporary file is in a private folder, so that nobody can open it while its permissions are not final."""
    with ExitStack() as stack:
        with _cannot_rename_on("it cannot be read", errno.EACCES):
            old = stack.enter_context(closing_fd(folder.open_file(name, os.O_RDONLY)))
        info = os.fstat(old)
        if info.st_nlink > 1:
            raise CannotRename("it has other hard links, which would keep the old content")

        temp_name = _new_temp_name()
        with _cannot_rename_on("its folder cannot be written", errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT):
            os.mkdir(temp_name, 0o700, dir_fd=folder.fd)
        stack.callback(os.rmdir, temp_name, dir_fd=folder.fd)
        private_fd = stack.enter_context(closing_fd(folder.open(temp_name, os.O_RDONLY | os.O_DIRECTORY)))
        # A default ACL or the umask may have denied the owner access to the private folder.
        if not os.access(".", os.W_OK | os.X_OK, dir_fd=private_fd):
            os.fchmod(private_fd, 0o700)
        stack.enter_context(_removed_on_failure(private_fd, temp_name))
        fd = stack.enter_context(
            closing_fd(os.open(temp_name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=private_fd))
        )

        uid, gid = request.get("uid", info.st_uid), request.get("gid", info.st_gid)
        changes_owner = (uid, gid) != (info.st_uid, info.st_gid)
        if changes_owner:
            _apply_wanted(fd, {"uid": uid, "gid": gid})
        with _cannot_rename_on(ONLY_ROOT, errno.EPERM, errno.EINVAL):
            apply_attributes(fd, {"uid": uid, "gid": gid})
        with _cannot_rename_on("its extended attributes cannot be copied", errno.EPERM, errno.EACCES, errno.ENOTSUP):
            _copy_attributes(old, fd)
        # This chown clears setuid: a file that was setuid to one user must not become setuid to another.
        if changes_owner:
            os.fchown(fd, uid, gid)
        _fill(fd, request, stream)
        with _cannot_rename_on("it is a mount point", errno.EBUSY), _cannot_rename_on(
            "it cannot be renamed over", errno.EPERM
        ):
            os.rename(temp_name, name, src_dir_fd=private_fd, dst_dir_fd=folder.fd)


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
    # The mode is set after the other attributes, which it may forbid setting, and before the ACL, which it may spoil.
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
    # Without this sync, a crash could leave the new name on an empty file.
    os.fsync(fd)
    stream.check()


def _new_temp_name() -> bytes:
    return b".muster-" + os.urandom(8).hex().encode("ascii") + b".tmp"


@contextmanager
def _removed_on_failure(folder_fd: int, temp_name: bytes) -> Iterator[bytes]:
    try:
        yield temp_name
    except BaseException:
        with suppress(OSError):
            os.unlink(temp_name, dir_fd=folder_fd)
        raise


@contextmanager
def _cannot_rename_on(reason: str, *codes: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in codes:
            raise CannotRename(reason) from None
        raise


def _with_advice(failure: Failure, folder: Folder, name: bytes, exists: bool) -> Exception:
    """Suggests --in-place if that would work. Otherwise returns the error that would stop any write."""
    try:
        if exists:
            os.close(in_place.open_for_writing(folder, name))
        elif not os.access(".", os.W_OK, dir_fd=folder.fd):
            return failure
    except OSError as error:
        return failure if error.errno == errno.ETXTBSY else error
    return Failure(f"{failure}; to write it in place, use --in-place or in_place=true")
