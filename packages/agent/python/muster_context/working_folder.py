"""Where a command starts.

sudo leaves a user in the caller's folder, even one which that user could not enter. The only way into such a folder
is to inherit it, so a context that starts in one stays there.
"""

import os
from typing import Optional

from .stream import Failure, Request
from .text import to_bytes, to_text

first = "/"


def leave_first() -> None:
    """So that a context keeps no file system busy."""
    global first
    try:
        first = to_text(os.getcwdb())
    except OSError:
        first = "/"
    if _why_not(first) is None:
        os.chdir("/")


def choose(request: Request) -> Request:
    """The request, with PWD set, and with a `cwd` that can be entered, or None for the context's own."""
    folder: str = request["cwd"]
    is_own = to_bytes(folder) == os.getcwdb()
    reason = None if is_own else _why_not(folder)
    if reason and not request.get("orRoot"):
        raise Failure(f"cannot start in {folder}: {reason}")
    folder = "/" if reason else folder
    return dict(request, cwd=None if is_own else folder, env={"PWD": folder, **request["env"]})


def _why_not(folder: str) -> Optional[str]:
    try:
        os.stat(to_bytes(folder) + b"/.")
    except FileNotFoundError:
        return "no such folder"
    except NotADirectoryError:
        return "it is not a folder"
    except OSError as error:
        return str(error.strerror).lower()
    return None
