"""Talks to `muster ansible helper`, and starts it if need be. helper/frames.ts describes the frames."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import socket
import stat
import struct
import subprocess
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

Head = dict[str, Any]

LENGTHS = struct.Struct(">II")
# The collection lies in dist/ansible/ansible_collections/muster/mesh.
COMMAND_FILE = Path(__file__, *[".."] * 7, "muster.js")


class HelperError(Exception):
    def __init__(self, message: str, code: str = "UNAVAILABLE") -> None:
        super().__init__(message)
        self.code = code


def mesh_dir_of(given: str | None) -> str:
    return os.path.abspath(os.path.expanduser(given or os.environ.get("MUSTER_DIR") or "~/.muster"))


class Helper:
    """A connection to the helper. Closing it cancels what it was waiting for."""

    def __init__(self, mesh_dir: str | None) -> None:
        mesh_dir = mesh_dir_of(mesh_dir)
        self._mesh_dir = mesh_dir
        command_file = os.path.normpath(COMMAND_FILE)
        path = _socket_path(mesh_dir, command_file)
        if self._connect(path):
            return
        with open(os.path.join(os.path.dirname(path), "lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self._connect(path):
                _start(path, mesh_dir, command_file)
                if not self._connect(path):
                    raise HelperError("muster's helper started, and does not answer")

    def send(self, head: Head, body: bytes = b"") -> None:
        encoded = json.dumps(head).encode("ascii")
        self._socket.sendall(LENGTHS.pack(len(encoded), len(body)) + encoded + body)

    def request(
        self, head: Head, body: bytes = b"", on_work: Callable[[str], None] | None = None
    ) -> tuple[Head, bytes]:
        """`on_work` is told of each job or step that the helper begins."""
        work = None
        try:
            self.send(head, body)
            answer, data = self._receive()
            while "work" in answer:
                work = answer["work"]
                if on_work:
                    on_work(_name_of(work))
                answer, data = self._receive()
        except (EOFError, ConnectionError) as error:
            outcome = f", and {self._cancel(work)}" if work else ""
            raise HelperError(f"muster's helper has gone{outcome}; the task may have run") from error
        if "error" in answer:
            raise HelperError(answer["error"], answer["code"])
        return answer, data

    def close(self) -> None:
        self._socket.close()

    def _cancel(self, work: Head) -> str:
        """Cancels through a new helper, since nothing else would stop the work. Returns a phrase on how that went."""
        try:
            with closing(Helper(self._mesh_dir)) as successor:
                successor.request({"op": "cancel", "work": work})
        except HelperError as error:
            return f"the {_name_of(work)} could not be cancelled ({error})"
        return f"the {_name_of(work)} was cancelled"

    def _connect(self, path: str) -> bool:
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.connect(path)
            self._receive()
        except (EOFError, FileNotFoundError, ConnectionError):
            self._socket.close()
            return False
        return True

    def _receive(self) -> tuple[Head, bytes]:
        head_bytes, body_bytes = LENGTHS.unpack(self._read(LENGTHS.size))
        return json.loads(self._read(head_bytes)), self._read(body_bytes)

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            chunk = self._socket.recv(min(size - len(data), 1 << 20))
            if not chunk:
                raise EOFError
            data += chunk
        return bytes(data)


def _name_of(work: Head) -> str:
    return f"job {work['job']}" if "job" in work else f"step of the play {work['play']}"


def _socket_path(mesh_dir: str, command_file: str) -> str:
    """Whoever can open the socket acts with the user's token. Other credentials or builds get another helper."""
    runtime_dir = os.environ.get("XDG_RUNTIME_DIR", "")
    # Not TMPDIR, which may be too long for a socket's address.
    folder = os.path.join(runtime_dir if os.access(runtime_dir, os.W_OK) else "/tmp", f"muster-helper-{os.geteuid()}")
    with suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    found = os.lstat(folder)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
        raise HelperError(f"{folder} must be a folder that only you can open: remove it, or set XDG_RUNTIME_DIR")

    settings = [os.environ.get("MUSTER_" + name, "") for name in ("SERVER", "TOKEN", "CA")]
    files = [(path, _changed_at(path)) for path in (os.path.join(mesh_dir, "client.json"), command_file, settings[2])]
    return os.path.join(folder, hashlib.sha256(ascii((settings, files)).encode()).hexdigest()[:24])


def _changed_at(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def _start(path: str, mesh_dir: str, command_file: str) -> None:
    command = ["node", command_file] if os.path.exists(command_file) else ["muster"]
    if not shutil.which(command[0]):
        raise HelperError(f"cannot start muster's helper: there is no {command[0]} on PATH")
    with suppress(FileNotFoundError):
        os.unlink(path)
    # In a session of its own, the helper outlives a Ctrl-C and can cancel the jobs.
    process = subprocess.Popen(
        [*command, "--dir", mesh_dir, "ansible", "helper", path],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdout
    output = ""
    with process.stdout:
        for line in process.stdout:
            if line == b"ready\n":
                return
            output += line.decode("utf-8", "replace")
    process.wait()
    raise HelperError(output.strip() or "muster's helper did not start")
