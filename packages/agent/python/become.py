"""Replaces itself with a Python that runs as another user: become.py USER PYTHON [ARGUMENT...]

It travels on a command line and leaves stdin unread, for the Python that follows.
"""

import os
import pwd
import sys

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def become(name: str, *command: str) -> str:
    """Returns only if it fails, with the reason."""
    try:
        user = pwd.getpwnam(name)
    except KeyError:
        return "there is no such user"

    # The system's folders come first, since the caller's own Python may lie where the user cannot read it.
    path = os.pathsep.join(filter(None, [SYSTEM_PATH, os.environ.get("PATH")]))
    environment = {"PATH": path, "LANG": os.environ.get("LANG", "")}
    missing = "there is no Python that the user can run: " + command[0] + " was not found"
    if os.geteuid() == 0:
        try:
            os.initgroups(name, user.pw_gid)
            os.setgid(user.pw_gid)
            os.setuid(user.pw_uid)
        except OSError as error:
            if user.pw_uid != 0:
                return "cannot change user: " + str(error.strerror)
    elif os.geteuid() != user.pw_uid:
        command = ("sudo", "-n", "-u", name, "--", *command)
        missing = "sudo is not installed"

    # Not os.execvpe: it imports a module, which the new user may be unable to read.
    for folder in [""] if "/" in command[0] else filter(os.path.isabs, path.split(os.pathsep)):
        try:
            os.execve(os.path.join(folder, command[0]), list(command), environment)
        except OSError:
            continue
    return missing


if __name__ == "__main__":
    sys.exit("muster: " + become(*sys.argv[1:]))
