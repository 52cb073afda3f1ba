"""Messages on a unix socket: a JSON object, some bytes, and perhaps open files."""

import array
import json
import socket
import struct
from typing import Any, Dict, List, Optional, Sequence, Tuple

Message = Dict[str, Any]

SIZES = struct.Struct(">II")
MAX_FDS = 3


def send(sock: socket.socket, message: Message, blob: bytes = b"", fds: Sequence[int] = ()) -> None:
    text = json.dumps(message).encode("ascii")
    data = SIZES.pack(len(text), len(blob)) + text + blob
    sent = sock.sendmsg([data], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", fds))] if fds else [])
    if sent < len(data):
        sock.sendall(memoryview(data)[sent:])


def receive(sock: socket.socket) -> Optional[Tuple[Message, bytes, List[int]]]:
    """Returns None once the other end has closed."""
    fds = array.array("i")
    try:
        head, extras, _, _ = sock.recvmsg(SIZES.size, socket.CMSG_SPACE(MAX_FDS * fds.itemsize))
        for _, _, data in extras:
            fds.frombytes(data)
        text_size, blob_size = SIZES.unpack(head + _receive_exactly(sock, SIZES.size - len(head)))
        body = _receive_exactly(sock, text_size + blob_size)
    except (EOFError, OSError):
        return None
    return json.loads(body[:text_size].decode("ascii")), body[text_size:], list(fds)


def _receive_exactly(sock: socket.socket, size: int) -> bytes:
    pieces = []
    while size > 0:
        pieces.append(sock.recv(size))
        if not pieces[-1]:
            raise EOFError()
        size -= len(pieces[-1])
    return b"".join(pieces)
