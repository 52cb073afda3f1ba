"""Changes user, step by step, and then replaces itself with a Python.

    python3 -c 'import sys;exec(sys.argv[1])' SOURCE [STEP USER]... -- PYTHON [ARGUMENT...]

    login   as sshd would: the user's groups, limits, variables, umask and home folder
    switch  the same for root, but the umask stays unless PAM sets one. Any other user gets what sudo gives.
    sudo    as `sudo -u USER` would, typed in the home folder
    enter   the rest of a login, once sudo has changed the user

This source is passed on the command line. It leaves stdin unread, for the Python that replaces it.
"""

import os
import pwd
import resource
import sys
from itertools import takewhile

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# The system's folders come first, since the caller's own Python may lie where the user cannot read it.
SEARCH_PATH = os.pathsep.join(filter(None, [SYSTEM_PATH, os.environ.get("PATH")]))
VARIABLE_FILES = ("/etc/environment", "/etc/default/locale", "/etc/locale.conf")
# A file in a later folder overrides the file of that name in an earlier folder.
PAM_FOLDERS = ("/usr/etc/pam.d", "/usr/lib/pam.d", "/etc/pam.d")
# The PAM modules that may run: those that only change this process, and those that choose among such modules. Other
# modules may leave processes of the user behind.
PAM_MODULES = ("pam_env.so", "pam_group.so", "pam_limits.so", "pam_umask.so", "pam_succeed_if.so", "pam_usertype.so")
PAM_ESTABLISH_CRED, PAM_TTY, PAM_CONV_ERR = 2, 3, 19
# Linux has one more limit, RLIMIT_RTTIME, which some builds of Python refuse.
LIMIT_COUNT = 15
# This program is on one line, since it becomes a part of SUDO_COMMAND.
PRINT_SESSION = (
    f"import os, resource; limits = [resource.getrlimit(number) for number in range({LIMIT_COUNT})]; "
    "print((open('/proc/self/environ', 'rb').read(), os.getcwdb(), os.umask(0), os.getgroups(), os.nice(0), limits))"
)


def fail(reason: str) -> SystemExit:
    return SystemExit("muster: " + reason)


def read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def find(program: str) -> str:
    folders = [""] if "/" in program else filter(os.path.isabs, SEARCH_PATH.split(os.pathsep))
    paths = (os.path.join(folder, program) for folder in folders)
    return next((path for path in paths if os.access(path, os.X_OK)), "")


def output_of(*argv: str) -> str:
    """Returns "" if the program fails. Avoids subprocess, which takes as long to import as Python takes to start."""
    read_fd, write_fd = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            null = os.open(os.devnull, os.O_RDWR)
            for fd, target_fd in ((null, 0), (write_fd, 1), (null, 2)):
                os.dup2(fd, target_fd)
            os.execv(find(argv[0]), argv)
        finally:
            os._exit(127)
    os.close(write_fd)
    with open(read_fd, "rb") as pipe:
        output = pipe.read()
    return os.fsdecode(output) if os.waitpid(pid, 0)[1] == 0 else ""


def account(name: str) -> pwd.struct_passwd:
    try:
        return pwd.getpwnam(name)
    except KeyError:
        raise fail("there is no such user") from None


def write_pam_rules(folder: str) -> None:
    """Copies the system's rules, with pam_permit in place of each module that may not run, so that jumps still work."""
    import re

    for source in filter(os.path.isdir, PAM_FOLDERS):
        for name in os.listdir(source):
            rules = read(os.path.join(source, name))
            rules = re.sub(r"[^\s\]]+\.so\b", lambda m: m[0] if m[0].endswith(PAM_MODULES) else "pam_permit.so", rules)
            # PAM looks for an included file in the system's folder, unless the file's path is absolute.
            rules = re.sub(r"\b(include|substack)[ \t]+(\S*/)?", rf"\1 {folder}/", rules, flags=re.IGNORECASE)
            with open(os.path.join(folder, name), "wb") as file:
                file.write(os.fsencode(rules))


def run_pam_rules(folder: str, user: pwd.struct_passwd) -> "dict[bytes, bytes] | None":
    """Applies the rules to this process, and returns the variables that they set.

    Returns None if ctypes, Linux-PAM 1.4 or rules for logins are missing.
    """
    try:
        import ctypes

        pam = ctypes.CDLL("libpam.so.0")
        start = pam.pam_start_confdir
    except (ImportError, OSError, AttributeError):
        return None
    services = [each for each in (b"sshd", b"login") if each in os.listdir(os.fsencode(folder))]
    # Whatever a module says or asks, the answer is an error.
    fail_conversation = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: PAM_CONV_ERR)
    conversation = (ctypes.c_void_p * 2)(ctypes.cast(fail_conversation, ctypes.c_void_p), None)
    handle = ctypes.c_void_p()
    name = os.fsencode(user.pw_name)
    if not services or start(services[0], name, conversation, os.fsencode(folder), ctypes.byref(handle)) != 0:
        return None
    pam.pam_set_item(handle, PAM_TTY, b"ssh")
    # Errors are ignored. Only root may raise a limit, but whatever the modules did manage still applies.
    pam.pam_setcred(handle, PAM_ESTABLISH_CRED)
    pam.pam_open_session(handle, 0)
    pam.pam_getenvlist.restype = ctypes.POINTER(ctypes.c_char_p)
    entries: takewhile[bytes] = takewhile(bool, pam.pam_getenvlist(handle) or [])
    return dict(entry.partition(b"=")[::2] for entry in entries)


def apply_pam(user: pwd.struct_passwd) -> "dict[bytes, bytes] | None":
    """PAM reads rules only from a folder, so this puts them in a private temporary folder."""
    for parent in ("/dev/shm", "/tmp", "/run"):
        folder = os.path.join(parent, "muster-pam-" + os.urandom(8).hex())
        try:
            os.mkdir(folder, 0o700)
            try:
                write_pam_rules(folder)
                return run_pam_rules(folder, user)
            finally:
                for name in os.listdir(folder):
                    os.unlink(os.path.join(folder, name))
                os.rmdir(folder)
        except OSError:
            continue
    return None


def imitate_pam(user: pwd.struct_passwd) -> "dict[bytes, bytes]":
    """Used where PAM cannot be called. Copies the limits of a runuser session, and returns the plain variables."""
    probe = ("runuser", "-u", user.pw_name, "--", find("cat"), "/proc/self/limits")
    output = output_of(*probe) if os.geteuid() == 0 else ""
    # The rows are in the order of the limits' numbers, and their names take 26 columns.
    rows = [line for line in output.splitlines() if line.startswith("Max ")]
    for number, row in enumerate(rows[:LIMIT_COUNT]):
        soft, hard = (resource.RLIM_INFINITY if word == "unlimited" else int(word) for word in row[26:].split()[:2])
        resource.setrlimit(number, (soft, hard))
    variables = {}
    for line in "\n".join(map(read, VARIABLE_FILES)).splitlines():
        name, sign, value = (line[7:] if line.startswith("export ") else line).split("#")[0].strip().partition("=")
        if sign and name.isidentifier():
            variables[os.fsencode(name)] = os.fsencode(value.strip("\"'"))
    return variables


def log_in(user: pwd.struct_passwd) -> None:
    """Must run as root or as `user`. The order is sshd's: the groups, then PAM, and only then the user's id."""
    try:
        os.initgroups(user.pw_name, user.pw_gid)
        os.setgid(user.pw_gid)
    except OSError as error:
        if user.pw_uid != os.geteuid():
            raise fail("cannot change user: " + str(error.strerror)) from None
    variables = apply_pam(user)
    if variables is None:
        variables = imitate_pam(user)
    try:
        os.setuid(user.pw_uid)
    except OSError as error:
        raise fail("cannot change user: " + str(error.strerror)) from None
    kept = {name: os.environ[name] for name in ["LANG"] if os.environ.get(name)}
    os.environ.clear()
    os.environ.update(kept, PATH=SYSTEM_PATH, HOME=user.pw_dir, SHELL=user.pw_shell or "/bin/sh")
    os.environ.update(USER=user.pw_name, LOGNAME=user.pw_name)
    os.environb.update(variables)


def chdir_home(uid: int) -> None:
    try:
        os.chdir(pwd.getpwuid(uid).pw_dir)
    except (KeyError, OSError):
        os.chdir("/")


def sudo_would_refresh_login(user: pwd.struct_passwd, python: str) -> bool:
    """Whether sudo would give this process's own user newer groups or limits. sudo logs refusals, so is tried last."""
    folder = "/etc/security/limits.d"
    files = [os.path.join(folder, name) for name in (os.listdir(folder) if os.access(folder, os.R_OK) else [])]
    lines = "\n".join(map(read, ["/etc/security/limits.conf", *files])).splitlines()
    is_limited = any(line.lstrip().startswith(("*", "@", user.pw_name)) for line in lines)
    has_other_groups = set(os.getgrouplist(user.pw_name, user.pw_gid)) != {os.getgid(), *os.getgroups()}
    probe = ("sudo", "-n", "-u", user.pw_name, "--", python, "-I", "-S", "-c", "print(1)")
    return (is_limited or has_other_groups) and output_of(*probe) != ""


def replace_with_sudo(user: pwd.struct_passwd, *command: str) -> None:
    if not find("sudo"):
        raise fail("sudo is not installed")
    os.execv(find("sudo"), ["sudo", "-n", "-H", "-u", user.pw_name, "--", *command])


def copy_session(*argv: str) -> bool:
    """Gives this process the variables, folder, umask, groups and limits of the Python that `argv` starts.

    Returns False if that Python does not start.
    """
    import ast

    output = output_of(*argv, "-I", "-S", "-c", PRINT_SESSION)
    if not output:
        return False
    variables, folder, umask, groups, niceness, limits = ast.literal_eval(output.splitlines()[-1])
    os.environb.clear()
    os.environb.update(entry.split(b"=", 1) for entry in variables.split(b"\0") if b"=" in entry)
    os.chdir(folder)
    os.umask(umask)
    os.setgroups(groups)
    os.nice(niceness - os.nice(0))
    for number, limit in enumerate(limits):
        resource.setrlimit(number, limit)
    return True


def main(source: str, *words: str) -> None:
    end = words.index("--")
    steps, command = words[:end], words[end + 1 :]
    rerun = (command[0], "-I", "-S", "-c", "import sys;exec(sys.argv[1])", source)
    # In the C locale, Python 3.7 and later set LC_CTYPE for themselves. The next program must not inherit that.
    if "\0LC_CTYPE=" not in "\0" + read("/proc/self/environ"):
        os.environ.pop("LC_CTYPE", None)

    if os.geteuid() == 0 and steps[-2] == "sudo" and not find("sudo"):
        # Root can change user without sudo.
        chdir_home(account(steps[1]).pw_uid if len(steps) > 2 else 0)
        steps = ("switch", steps[-1])
    elif os.geteuid() == 0 and steps[::2] == ("login", "sudo") and command[-1] != PRINT_SESSION:
        # A sudo process belongs to the user who called it until its command ends, so the context could not stay open
        # between runs. From root to root, sudo therefore runs only briefly: to check that it allows the change, and to
        # show what it would set.
        if account(steps[-1]).pw_uid == 0 and copy_session(*rerun, *steps, "--", command[0]):
            steps = ()

    while steps:
        step, user, steps = steps[0], account(steps[1]), steps[2:]
        if step == "sudo":
            chdir_home(os.geteuid())
            replace_with_sudo(user, *command)
        elif step == "enter" or os.geteuid() == 0:
            pass
        elif os.geteuid() != user.pw_uid or sudo_would_refresh_login(user, command[0]):
            os.environ["PATH"] = SEARCH_PATH
            if step == "switch" and os.geteuid() != user.pw_uid:
                replace_with_sudo(user, *command)
            replace_with_sudo(user, *rerun, "enter", user.pw_name, *steps, "--", *command)
        if step != "switch":
            os.umask(0o022)
        log_in(user)

    # Not os.execvp: it imports a module, which the new user may be unable to read.
    if not find(command[0]):
        print("muster: there is no Python that the user can run:", command[0], "was not found", file=sys.stderr)
        sys.exit(127)
    os.execv(find(command[0]), command)


if __name__ == "__main__":
    main(*sys.argv[1:])
