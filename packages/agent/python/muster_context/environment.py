"""The environment that the context's commands inherit."""

import os

from .text import read_optional


def prepare() -> None:
    # In the C locale, Python 3.7 and later set LC_CTYPE for themselves.
    original = read_optional("/proc/self/environ")
    if original and b"\0LC_CTYPE=" not in b"\0" + original:
        os.environ.pop("LC_CTYPE", None)
