from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import ansible
from ansible.errors import AnsibleConnectionFailure, AnsibleError, AnsibleFileNotFound
from ansible.plugins.connection import ConnectionBase
from ansible.utils.display import Display

from ..plugin_utils import answer_prompt, recognise
from ..plugin_utils.helper import Head, Helper, HelperError
from ..plugin_utils.play_record import CONNECTION, running_play
from ..plugin_utils.temporary import TemporaryFolders

DOCUMENTATION = """
name: agent
short_description: Runs tasks on the members of a muster mesh
description:
  - Credentials are found as the muster command finds them.
author: The muster project
options:
  member:
    description: The member's id. The default is the host's address, which is its name unless ansible_host is set.
    vars: [{name: muster_member}]
  dir:
    description: The folder that holds client.json. The default is MUSTER_DIR, then ~/.muster.
    type: path
    vars: [{name: muster_dir}]
  remote_user:
    description: The user to run as. The default is the agent's own.
    ini: [{section: defaults, key: remote_user}]
    env: [{name: ANSIBLE_REMOTE_USER}]
    vars: [{name: ansible_user}, {name: ansible_ssh_user}]
    cli: [{name: user}]
    keyword: [{name: remote_user}]
  pipelining:
    description: Whether modules go to a warm parent. If not, each is copied to the member and started afresh.
    type: boolean
    default: true
    vars: [{name: muster_pipelining}]
  store_steps:
    description: Whether each step of a task is a job of its own, which is slower.
    type: boolean
    default: false
    vars: [{name: muster_store_steps}]
"""

CommandResult = tuple[int, bytes, bytes]

# Like sshd, runs a command in the user's shell. A service account has no shell, and gets /bin/sh instead of a refusal.
IN_LOGIN_SHELL = 'case $SHELL in "" | */nologin | */false) exec /bin/sh -c "$0" ;; esac; exec "$SHELL" -c "$0"'

display = Display()


class Connection(ConnectionBase):  # type: ignore[misc]
    transport = CONNECTION
    has_pipelining = True

    _helper: Helper | None = None
    _title = ""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._folders = TemporaryFolders()

    def set_options(self, task_keys: dict[str, Any] | None = None, *args: Any, **kwargs: Any) -> None:
        super().set_options(task_keys, *args, **kwargs)
        if task_keys:
            # A job's title is not encrypted, and by now the task's name holds the values of its variables, such as a
            # loop's item.
            is_secret = task_keys.get("no_log") or self._play_context.no_log
            self._title = str((not is_secret and task_keys.get("name")) or task_keys.get("action") or "")

    def _connect(self) -> Connection:
        """Does nothing, as the first request connects to the helper."""
        self._connected = True
        return self

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> CommandResult:
        data = in_data or b""
        script = recognise.script_of(cmd)
        if script and not sudoable and (output := self._folders.simulate(script)) is not None:
            return 0, output, b""
        becoming = bool(sudoable and self.become and self.become.success and self.become.success in cmd)
        if script and becoming and (sudo := recognise.sudo_of(script, self.become.success)):
            user, inner = sudo
            identity = {"user": user, "sudoFrom": self.get_option("remote_user") or ""}
            result = self._run_module(inner, data, identity) or self._try_run(["/bin/sh", "-c", inner], data, identity)
            if result:
                return result
        if becoming and self.become.get_option("become_pass"):
            return self._run_with_password(cmd, data)
        if not script:
            return self._run(["/bin/sh", "-c", IN_LOGIN_SHELL, cmd], data)
        return self._run_module(script, data, self._login()) or self._run(["/bin/sh", "-c", script], data)

    def put_file(self, in_path: str, out_path: str) -> None:
        if not os.path.exists(in_path):
            raise AnsibleFileNotFound(f"file or module does not exist: {in_path}")
        self._transfer("put", in_path, out_path, self._folders.mode_to_put(os.fsdecode(out_path)))

    def fetch_file(self, in_path: str, out_path: str) -> None:
        self._transfer("fetch", out_path, in_path)

    def reset(self) -> None:
        self._request("RESET", {"op": "reset", "user": None})

    def close(self) -> None:
        if self._helper:
            self._helper.close()
        self._helper, self._connected = None, False

    def _login(self) -> Head:
        return {"user": self.get_option("remote_user"), "sudoFrom": None}

    def _run_module(self, script: str, data: bytes, identity: Head) -> CommandResult | None:
        """Returns None, having run nothing, unless this is a module that a warm parent can run."""
        interpreter = recognise.interpreter_of(script) if data else None
        payload = interpreter and recognise.payload_of(data)
        if not interpreter or not payload:
            return None
        params = self._folders.params_without_pending(payload.entry, payload.params)
        if params is None:
            self._make_folders()
        request = {
            "op": "module",
            **identity,
            "entry": payload.entry,
            "params": params or payload.params,
            "profile": payload.profile,
            "python": interpreter.argv,
            "env": interpreter.env,
            "ansibleFolder": os.path.dirname(ansible.__file__),
        }
        answer, output = self._request(f"MODULE {payload.entry}", request, payload.zip_base64)
        return _result_of(answer, output)

    def _try_run(self, argv: list[str], data: bytes, identity: Head, shown: str = "") -> CommandResult | None:
        """Returns None, having run nothing, if sudo would not start muster's Python."""
        self._make_folders()
        return _result_of(
            *self._request(f"EXEC {shown or argv[-1]}", {"op": "command", "argv": argv, **identity}, data)
        )

    def _run(self, argv: list[str], data: bytes, shown: str = "") -> CommandResult:
        result = self._try_run(argv, data, self._login(), shown)
        assert result, "without sudo, a command is never declined"
        return result

    def _run_with_password(self, cmd: str, data: bytes) -> CommandResult:
        settings = {
            "command": cmd,
            "prompt": self.become.prompt if isinstance(self.become.prompt, str) else "",
            "password": str(self.become.get_option("become_pass")),
            "success": self.become.success,
        }
        argv = ["python3", "-I", "-c", Path(answer_prompt.__file__).read_text("utf-8")]
        return self._run(argv, json.dumps(settings).encode("ascii") + b"\n" + data, cmd)

    def _make_folders(self) -> None:
        for script in self._folders.take_pending():
            code, _, errors = self._run(["/bin/sh", "-c", script], b"")
            if code != 0:
                reason = errors.decode("utf-8", "replace").strip()
                raise AnsibleConnectionFailure(f"cannot make a temporary folder; see Ansible's remote_tmp: {reason}")

    def _transfer(self, op: str, local: str, remote: str, mode: str | None = None) -> None:
        self._make_folders()
        paths = {"local": os.path.abspath(os.fsdecode(local)), "remote": os.fsdecode(remote), "mode": mode}
        self._request(f"{op.upper()} {paths['remote']}", {"op": op, "user": self.get_option("remote_user"), **paths})

    def _request(self, what: str, request: Head, body: bytes = b"") -> tuple[Head, bytes]:
        member = self.get_option("member") or self._play_context.remote_addr
        request = {**request, "member": member, "title": self._title, "play": running_play(self.get_option("dir"))}
        request["storesSteps"] = self.get_option("store_steps")
        # The helper is put back only once it has answered. If the task times out first, its socket is closed.
        helper, self._helper = self._helper, None
        try:
            helper = helper or Helper(self.get_option("dir"))
            answer = helper.request(request, body, lambda work: display.vvv(f"{what} (muster {work})", host=member))
        except HelperError as error:
            is_unreachable = error.code in ("UNAVAILABLE", "UNAUTHENTICATED")
            raise (AnsibleConnectionFailure if is_unreachable else AnsibleError)(str(error)) from None
        else:
            self._helper, helper = helper, None
            return answer
        finally:
            if helper:
                helper.close()


def _result_of(answer: Head, output: bytes) -> CommandResult | None:
    if answer.get("declined"):
        return None
    return answer["exitCode"], output[: answer["stdoutBytes"]], output[answer["stdoutBytes"] :]
