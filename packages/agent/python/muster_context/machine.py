"""Reads what the agent needs for the facts about disks, uptime, virtualisation and reboots. See facts/machine.ts."""

import base64
import os
import time
from typing import Dict, List, Optional

from .stream import Request, Stream
from .text import from_locale, read_optional, to_bytes

# Together these keep an answer within one frame, whatever bytes the files hold.
FILE_BYTES = 4096
MOUNTS_BYTES = 96 * 1024
MAX_KERNELS = 100


def read(request: Request, stream: Stream) -> Dict[str, object]:
    files = {path: _encode(read_optional(path, FILE_BYTES)) for path in request["paths"] if os.path.exists(path)}
    # A mount's options are not needed, and a container's run to kilobytes.
    mounts = b"".join(b" ".join(line.split(b" ")[:3]) + b" \n" for line in read_optional("/proc/mounts").split(b"\n"))
    return {"files": files, "mounts": _encode(mounts[:MOUNTS_BYTES])}


def measure(request: Request, stream: Stream) -> List[Optional[Dict[str, int]]]:
    return [_usage(path) for path in request["paths"]]


def kernels(request: Request, stream: Stream) -> List[Dict[str, object]]:
    found: List[Dict[str, object]] = []
    try:
        for name in os.listdir("/boot"):
            if name.startswith("vmlinuz-"):
                age = time.time() - os.lstat("/boot/" + name).st_ctime
                found.append({"name": from_locale(name), "ageSeconds": age})
    except OSError:
        pass
    return found[:MAX_KERNELS]


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode("ascii")


def _usage(path: str) -> Optional[Dict[str, int]]:
    try:
        usage = os.statvfs(to_bytes(path))
    except OSError:
        return None
    return {
        "bsize": usage.f_frsize,
        "blocks": usage.f_blocks,
        "bfree": usage.f_bfree,
        "bavail": usage.f_bavail,
        "files": usage.f_files,
        "ffree": usage.f_ffree,
    }
