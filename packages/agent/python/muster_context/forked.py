"""A warm parent's child. It receives a request, makes itself look like a newly started Python, and runs one module."""

import atexit
import gc
import importlib
import json
import os
import runpy
import socket
import sys
import time
from contextlib import suppress
from functools import partial
from typing import Any, Callable, Dict, List, Optional, Set

from . import ipc
from .module_call import ModuleCall
from .module_importer import ROOT, ModuleImporter
from .text import to_bytes


def run(channel: socket.socket, stdout: int, stderr: int, importer: ModuleImporter) -> None:
    """Never returns."""
    os.setsid()
    os.set_inheritable(channel.fileno(), False)
    for fd, target_fd in ((stdout, 1), (stderr, 2)):
        os.dup2(fd, target_fd)
        os.close(fd)
    pid = os.getpid()
    ipc.send(channel, {"pid": pid})
    received = ipc.receive(channel)
    if received is None:
        os._exit(1)
    request = received[0]

    def report(message: ipc.Message, blob: bytes = b"") -> None:
        # A module may fork too, or close files that are not its own.
        if os.getpid() == pid:
            with suppress(OSError):
                ipc.send(channel, message, blob)

    before = set(sys.modules)
    status = _exit_status_of(lambda: _run_module(request, importer, report))
    _finalize()
    imported, compiled = _standard_modules_since(before), importer.newly_compiled()
    if imported or compiled:
        report({"imported": imported}, compiled)
    os._exit(status)


def _run_module(request: ipc.Message, importer: ModuleImporter, report: Callable[[ipc.Message], None]) -> None:
    _apply_cwd_and_env(request["cwd"], request["env"])
    importer.use(request["bundles"])
    importer.archive_path = os.path.join(request["folder"], "ansible_payload.zip")
    if "payload" in request:
        return _run_payload(request["entry"], request["payload"], importer.archive_path)

    call = ModuleCall(request, importer)
    try:
        call.adapt()
    except ValueError as error:
        return print(json.dumps({"failed": True, "msg": str(error)}))
    if call.additions:
        report({"additions": call.additions})
    _report_secrets(report)
    call.run()


def _apply_cwd_and_env(cwd: Optional[str], env: Dict[str, str]) -> None:
    if cwd:
        os.chdir(to_bytes(cwd))
    wanted = {to_bytes(name): to_bytes(value) for name, value in env.items()}
    # LC_CTYPE is kept. The parent has the same locale, so it has set LC_CTYPE only if a new Python would too.
    for name in set(os.environb) - set(wanted) - {b"LC_CTYPE"}:
        del os.environb[name]
    os.environb.update(item for item in wanted.items() if os.environb.get(item[0]) != item[1])
    time.tzset()
    importlib.invalidate_caches()
    if "tempfile" in sys.modules:
        vars(sys.modules["tempfile"])["tempdir"] = None
    if sys.version_info < (3, 7) and "random" in sys.modules:
        sys.modules["random"].seed()


def _run_payload(entry: str, payload: Dict[str, str], archive_path: str) -> None:
    """Runs a playbook's task, whose arguments are as Ansible encoded them."""
    params = to_bytes(payload["params"])
    if payload.get("profile"):
        loader = importlib.import_module("ansible.module_utils._internal._ansiballz._loader")
        module_location = {"module_fqn": entry, "modlib_path": archive_path}
        loader.run_module(json_params=params, profile=payload["profile"], extensions={}, **module_location)
        return
    vars(sys.modules["ansible.module_utils.basic"])["_ANSIBLE_ARGS"] = params
    runpy.run_module(entry, {"_module_fqn": entry, "_modlib_path": archive_path}, "__main__", alter_sys=True)


def _report_secrets(report: Callable[[ipc.Message], None]) -> None:
    """Reports no_log values as soon as the module has read its arguments, since a later crash may print them."""
    module_class = sys.modules["ansible.module_utils.basic"].AnsibleModule
    initialise = module_class.__init__

    def init_and_report(self: Any, *args: object, **kwargs: object) -> None:
        try:
            initialise(self, *args, **kwargs)
        finally:
            secrets = [str(value) for value in getattr(self, "no_log_values", ())]
            if secrets:
                report({"secrets": secrets})

    module_class.__init__ = init_and_report


def _exit_status_of(action: Callable[[], None], is_hook: bool = False) -> int:
    try:
        action()
    except SystemExit as exit_request:
        if exit_request.code is None or isinstance(exit_request.code, int):
            return (exit_request.code or 0) & 0xFF
        print(exit_request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        return (0 if is_hook else _exit_status_of(partial(_print_traceback, error), is_hook=True)) or 1
    return 0


def _print_traceback(error: BaseException) -> None:
    """Prints the traceback from the module's first frame on, without the frames that started the module."""
    trace = error.__traceback__
    while trace and not trace.tb_frame.f_code.co_filename.startswith(ROOT):
        trace = trace.tb_next
    # Some modules set a hook that turns an exception into their result.
    sys.excepthook(type(error), error.with_traceback(trace), trace)


def _finalize() -> None:
    """Does the parts of the interpreter's shutdown that a module can notice."""
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    # This closes the files that the module left open.
    gc.collect()
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()


def _standard_modules_since(before: Set[str]) -> List[str]:
    home = os.path.dirname(os.__file__) + "/"
    files = {name: str(getattr(sys.modules[name], "__file__", "")) for name in set(sys.modules) - before}
    return [name for name, file in files.items() if file.startswith(home) and "-packages/" not in file]
