"""The environment that the context's commands inherit."""

import os
import pwd

from .text import read_optional

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def prepare(clean: bool) -> None:
    if clean:
        user = pwd.getpwuid(os.getuid())
        language = os.environ.get("LANG")
        os.environ.clear()
        os.environ.update(PATH=SYSTEM_PATH, HOME=user.pw_dir, SHELL=user.pw_shell or "/bin/sh")
        os.environ.update(USER=user.pw_name, LOGNAME=user.pw_name)
        if language:
            os.environ["LANG"] = language
        return
    # In the C locale, Python 3.7 and later set LC_CTYPE for themselves.
    original = read_optional("/proc/self/environ")
    if original and b"\0LC_CTYPE=" not in b"\0" + original:
        os.environ.pop("LC_CTYPE", None)
