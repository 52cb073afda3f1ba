"""Where a command starts.

sudo leaves a user in the caller's folder, even one which that user could not enter. The only way into such a folder
is to inherit it, so a context that starts in one stays there.
"""

import os
from typing import Optional

from .stream import Failure, Request
from .text import to_bytes, to_text

initial = "/"


def leave_initial() -> None:
    """Records the initial folder and moves to /, so that a context keeps no file system busy."""
    global initial
    try:
        initial = to_text(os.getcwdb())
    except OSError:
        initial = "/"
    if _why_cannot_enter(initial) is None:
        os.chdir("/")


def choose(request: Request) -> Request:
    """Returns the request with PWD set, and with `cwd` a folder that can be entered, or None to inherit the folder."""
    folder: str = request["cwd"]
    is_current = to_bytes(folder) == os.getcwdb()
    reason = None if is_current else _why_cannot_enter(folder)
    if reason and not request.get("orRoot"):
        raise Failure(f"cannot start in {folder}: {reason}")
    folder = "/" if reason else folder
    return dict(request, cwd=None if is_current else folder, env={"PWD": folder, **request["env"]})


def _why_cannot_enter(folder: str) -> Optional[str]:
    try:
        os.stat(to_bytes(folder) + b"/.")
    except FileNotFoundError:
        return "no such folder"
    except NotADirectoryError:
        return "it is not a folder"
    except OSError as error:
        return str(error.strerror).lower()
    return None
