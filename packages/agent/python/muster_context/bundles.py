"""The files of modules, kept in memory by hash. packages/protocol/src/bundle.ts describes the format."""

import json
import threading
from collections import OrderedDict
from typing import Dict, List

from .stream import Failure, Request, Stream

MAX_CACHE_BYTES = 128 * 1024 * 1024

_cache: "OrderedDict[str, bytes]" = OrderedDict()
_lock = threading.Lock()


def store(request: Request, stream: Stream) -> None:
    bundle = b"".join(stream.receive())
    with _lock:
        _cache[request["sha256"]] = bundle
        while len(_cache) > 1 and sum(map(len, _cache.values())) > MAX_CACHE_BYTES:
            _cache.popitem(last=False)


def find(hashes: List[str]) -> Dict[str, bytes]:
    """Returns those of the bundles that are in the cache."""
    with _lock:
        found = {sha256: _cache[sha256] for sha256 in hashes if sha256 in _cache}
        for sha256 in found:
            _cache.move_to_end(sha256)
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
