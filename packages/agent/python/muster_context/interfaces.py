"""The machine's addresses, from getifaddrs(3), which the standard library does not wrap."""

import socket
import sys
from typing import Dict, List

from .text import to_text

UP_AND_RUNNING = 0x1 | 0x40
# Where the address lies in each family's sockaddr.
SPANS: Dict[int, slice] = {socket.AF_INET: slice(4, 8), socket.AF_INET6: slice(8, 24)}


def addresses_by_interface() -> Dict[str, List[str]]:
    """Empty if this Python was built without ctypes."""
    try:
        return _ask_libc()
    except (ImportError, OSError, AttributeError):
        return {}


def _ask_libc() -> Dict[str, List[str]]:
    import ctypes

    class Entry(ctypes.Structure):
        _fields_ = (
            ("next", ctypes.c_void_p),
            ("name", ctypes.c_char_p),
            ("flags", ctypes.c_uint),
            ("address", ctypes.c_void_p),
        )

    libc = ctypes.CDLL(None)
    first = ctypes.c_void_p()
    found: Dict[str, List[str]] = {}
    if libc.getifaddrs(ctypes.byref(first)) != 0:
        return found
    try:
        at = first.value
        while at:
            entry = Entry.from_address(at)
            at = entry.next
            if not entry.address or entry.flags & UP_AND_RUNNING != UP_AND_RUNNING:
                continue
            head = ctypes.string_at(entry.address, 2)
            # The BSDs put a length before the family.
            family = int.from_bytes(head, sys.byteorder) if sys.platform == "linux" else head[1]
            span = SPANS.get(family)
            if span:
                packed = ctypes.string_at(entry.address, span.stop)[span]
                found.setdefault(to_text(entry.name), []).append(socket.inet_ntop(family, packed))
    finally:
        libc.freeifaddrs(first)
    return found
