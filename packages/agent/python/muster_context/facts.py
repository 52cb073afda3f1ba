"""Describes this machine, without DNS or running a program. The agent makes the member's facts from this."""

import os
import pwd
import re
import sys
from typing import Dict

from . import accounts, working_folder
from .interfaces import addresses_by_interface
from .stream import Request, Stream
from .text import from_locale, read_optional, to_text


def describe(request: Request, stream: Stream) -> Dict[str, object]:
    system = os.uname()
    release = read_optional("/etc/os-release", 8192) or read_optional("/usr/lib/os-release", 8192)
    model = re.search(rb"^model name\s*: (.*)", read_optional("/proc/cpuinfo", 8192), re.MULTILINE)
    return {
        "home": from_locale(_home()),
        "initialCwd": working_folder.initial,
        "uidsInUse": accounts.in_use(),
        "python": from_locale(sys.executable or "python3"),
        "osRelease": to_text(release),
        "kernel": system.sysname,
        "kernelRelease": system.release,
        "machine": system.machine,
        "hostname": from_locale(system.nodename),
        "cpuModel": to_text(model.group(1)) if model else "",
        "cpus": os.cpu_count() or 1,
        "memoryBytes": _memory_bytes(),
        "interfaces": addresses_by_interface(),
        "uid": os.getuid(),
    }


def _home() -> str:
    try:
        return os.environ.get("HOME") or pwd.getpwuid(os.getuid()).pw_dir
    except KeyError:
        # A container may run under a uid that has no name.
        return "/"


def _memory_bytes() -> int:
    try:
        return max(0, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    except (OSError, ValueError):
        return 0
