"""The files of modules, kept in memory by hash. packages/protocol/src/bundle.ts describes the format."""

import json
import threading
from collections import OrderedDict
from typing import Dict, List

from .stream import Failure, Request, Stream

KEPT_BYTES = 128 * 1024 * 1024

_kept: "OrderedDict[str, bytes]" = OrderedDict()
_lock = threading.Lock()


def learn(request: Request, stream: Stream) -> None:
    bundle = b"".join(stream.receive())
    with _lock:
        _kept[request["sha256"]] = bundle
        while len(_kept) > 1 and sum(map(len, _kept.values())) > KEPT_BYTES:
            _kept.popitem(last=False)


def find(hashes: List[str]) -> Dict[str, bytes]:
    """Those that are here."""
    with _lock:
        found = {sha256: _kept[sha256] for sha256 in hashes if sha256 in _kept}
        for sha256 in found:
            _kept.move_to_end(sha256)
        return found


def unpack(bundle: bytes) -> Dict[str, bytes]:
    at = bundle.index(b"\n") + 1
    index = json.loads(bundle[:at].decode("utf-8"))
    if index["format"] != 1:
        raise Failure("its files are in a newer format: upgrade the agent")
    files = {}
    for path, size in index["files"]:
        files[path] = bundle[at : at + size]
        at += size
    return files
