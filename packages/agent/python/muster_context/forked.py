"""The life of a warm parent's child: it takes its work, becomes what a new Python would be, and runs one module."""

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

from . import mail
from .module_call import ModuleCall
from .module_importer import ROOT, ModuleImporter
from .text import to_bytes


def run(line: socket.socket, stdout: int, stderr: int, importer: ModuleImporter) -> None:
    """It never returns."""
    os.setsid()
    os.set_inheritable(line.fileno(), False)
    for fd, place in ((stdout, 1), (stderr, 2)):
        os.dup2(fd, place)
        os.close(fd)
    pid = os.getpid()
    mail.send(line, {"pid": pid})
    received = mail.receive(line)
    if received is None:
        os._exit(1)
    work = received[0]

    def tell(news: mail.Message, blob: bytes = b"") -> None:
        # A module may fork too, or close files that are not its own.
        if os.getpid() == pid:
            with suppress(OSError):
                mail.send(line, news, blob)

    before = set(sys.modules)
    status = _status_of(lambda: _perform(work, importer, tell))
    _finish()
    imported, compiled = _standard_modules_since(before), importer.newly_compiled()
    if imported or compiled:
        tell({"imported": imported}, compiled)
    os._exit(status)


def _perform(work: mail.Message, importer: ModuleImporter, tell: Callable[[mail.Message], None]) -> None:
    _settle_in(work["cwd"], work["env"])
    importer.use(work["bundles"])
    importer.archive_path = os.path.join(work["folder"], "ansible_payload.zip")
    if "payload" in work:
        return _run_payload(work["entry"], work["payload"], importer.archive_path)

    call = ModuleCall(work, importer)
    try:
        call.adapt()
    except ValueError as error:
        return print(json.dumps({"failed": True, "msg": str(error)}))
    if call.additions:
        tell({"additions": call.additions})
    _report_secrets(tell)
    call.run()


def _settle_in(cwd: Optional[str], env: Dict[str, str]) -> None:
    if cwd:
        os.chdir(to_bytes(cwd))
    wanted = {to_bytes(name): to_bytes(value) for name, value in env.items()}
    # The parent has the same locale, so it has an LC_CTYPE of its own only where a new Python would set one.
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
    """A playbook's task, with its arguments as Ansible encoded them."""
    params = to_bytes(payload["params"])
    if payload.get("profile"):
        loader = importlib.import_module("ansible.module_utils._internal._ansiballz._loader")
        places = {"module_fqn": entry, "modlib_path": archive_path}
        loader.run_module(json_params=params, profile=payload["profile"], extensions={}, **places)
        return
    vars(sys.modules["ansible.module_utils.basic"])["_ANSIBLE_ARGS"] = params
    runpy.run_module(entry, {"_module_fqn": entry, "_modlib_path": archive_path}, "__main__", alter_sys=True)


def _report_secrets(tell: Callable[[mail.Message], None]) -> None:
    """As soon as the module has read its arguments, since a crash may print them and leave no time afterwards."""
    module_class = sys.modules["ansible.module_utils.basic"].AnsibleModule
    initialise = module_class.__init__

    def and_report(self: Any, *args: object, **kwargs: object) -> None:
        try:
            initialise(self, *args, **kwargs)
        finally:
            secrets = [str(value) for value in getattr(self, "no_log_values", ())]
            if secrets:
                tell({"secrets": secrets})

    module_class.__init__ = and_report


def _status_of(work: Callable[[], None], is_hook: bool = False) -> int:
    try:
        work()
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            return (leaving.code or 0) & 0xFF
        print(leaving.code, file=sys.stderr)
        return 1
    except BaseException as error:
        return (0 if is_hook else _status_of(partial(_report, error), is_hook=True)) or 1
    return 0


def _report(error: BaseException) -> None:
    """The traceback begins at the module, without the frames that started it."""
    trace = error.__traceback__
    while trace and not trace.tb_frame.f_code.co_filename.startswith(ROOT):
        trace = trace.tb_next
    # Some modules set a hook that makes their result of an exception.
    sys.excepthook(type(error), error.with_traceback(trace), trace)


def _finish() -> None:
    """As much of an interpreter's exit as a module can notice."""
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
