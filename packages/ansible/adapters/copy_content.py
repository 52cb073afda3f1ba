"""The copy module only moves a file that is already on the member. This adapter makes that file from content=."""

import json
import os
from typing import Any

MAX_DIFF_BYTES = 100 * 1024


def adapt(call: Any) -> None:
    args = call.args
    args.pop("decrypt", None)
    content = args.pop("content", None)
    if content is None:
        if not call.is_true("remote_src"):
            raise ValueError(
                "give content=, or remote_src=true for a file on the member; for one here, use `muster push`"
            )
        return
    if "src" in args:
        raise ValueError("give either src or content, and not both")
    dest = os.path.expanduser(os.path.expandvars(str(args.get("dest", ""))))
    if dest.endswith("/") or os.path.isdir(dest):
        raise ValueError("with content, dest must name a file and not a folder")

    text = json.dumps(content) if isinstance(content, (dict, list)) else str(content)
    args.update(src=os.path.join(call.folder, "source"), remote_src=False)
    with open(args["src"], "wb") as file:
        file.write(text.encode("utf-8", "surrogateescape"))
    if call.diff:
        call.additions["diff"] = [_difference(dest, text)]


def _difference(dest: str, after: str) -> object:
    """Returns the diff in the shape that Ansible's own action plugin gives it."""
    before = b""
    if os.path.isfile(dest) and os.access(dest, os.R_OK):
        with open(dest, "rb") as file:
            before = file.read(MAX_DIFF_BYTES + 1)
    if len(before) > MAX_DIFF_BYTES:
        return {"dst_larger": MAX_DIFF_BYTES}
    if len(after) > MAX_DIFF_BYTES:
        return {"src_larger": MAX_DIFF_BYTES}
    if b"\0" in before:
        return {"dst_binary": 1}
    return {"before_header": dest, "before": before.decode("utf-8", "replace"), "after_header": dest, "after": after}
