from __future__ import annotations

import inspect
import os
from collections import defaultdict
from typing import Any

from ansible import context
from ansible.executor.task_queue_manager import TaskQueueManager
from ansible.plugins.callback import CallbackBase
from ansible.template import Templar

from ..plugin_utils import play_record
from ..plugin_utils.helper import HelperError
from ..plugin_utils.play_record import CONNECTION, PlayRecord

DOCUMENTATION = """
name: plays
type: aggregate
short_description: Records each play in the muster mesh that it runs on
description:
  - The record has each task's outcome on each host, and is the parent of the jobs that do the play's work.
  - The inventory plugin muster.mesh.members enables this callback. With another inventory, enable it yourself.
author: The muster project
"""

# The mesh keeps no more.
MESSAGE_LENGTH = 8192

STOPPED = {
    "name": "the rest of the play",
    "action": "",
    "outcome": "failed",
    "message": "Ansible stopped this host, for a failure on another host or for an error in the playbook",
}


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = play_record.CALLBACK
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self) -> None:
        super().__init__()
        self._playbook = ""
        self._play: Any = None
        # By host: the record that it belongs to, and its member's id. None until the play's first task.
        self._hosts: dict[str, tuple[PlayRecord, str]] | None = None
        # By host that has had a task in this play: whether one has failed.
        self._has_failed: dict[str, bool] = {}
        # By host, as Ansible counts them over the whole playbook.
        self._rescues: dict[str, int] = {}

    def v2_playbook_on_start(self, playbook: Any) -> None:
        self._playbook = os.path.basename(playbook._file_name)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        # With `serial`, each batch of hosts starts a copy of the same play.
        if self._play and self._play._uuid != play._uuid:
            self._end()
        self._play = play

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._end()

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        """Ansible calls this just before it forks the task's worker, which so inherits the records' ids."""
        if self._hosts is None:
            self._hosts = {}
            self._begin(self._hosts)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._add(result, "changed" if result.is_changed() else "ok")

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._add(result, "skipped")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._add(result, "ignored" if _part(result, "task").ignore_unreachable else "unreachable")

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        host = _part(result, "host").name
        rescues = _task_queue_manager()._stats.rescued.get(host, 0)
        is_rescued = rescues > self._rescues.get(host, 0)
        self._rescues[host] = rescues
        self._add(result, "ignored" if ignore_errors else "rescued" if is_rescued else "failed")

    def _begin(self, hosts: dict[str, tuple[PlayRecord, str]]) -> None:
        about = {
            "title": self._play.get_name(),
            "hosts": ",".join(self._play.hosts),
            "playbook": self._playbook,
            "check": bool(self._play.check_mode or context.CLIARGS.get("check")),
        }
        for mesh_dir, members in self._members_by_mesh().items():
            try:
                record = PlayRecord(mesh_dir, sorted(set(members.values())), about)
            except HelperError as error:
                self._display.warning(f"muster keeps no record of this play: {error}")
            else:
                hosts.update({host: (record, member) for host, member in members.items()})

    def _members_by_mesh(self) -> dict[str | None, dict[str, str]]:
        """Finds each host's mesh and member as the connection plugin will."""
        manager = self._play.get_variable_manager()
        meshes: dict[str | None, dict[str, str]] = defaultdict(dict)
        # The play's hosts, in all its batches, that have not failed.
        for name in manager.get_vars(play=self._play)["ansible_play_hosts"]:
            variables = manager.get_vars(play=self._play, host=manager._inventory.get_host(name))
            render = Templar(loader=self._play.get_loader(), variables=variables).template
            if render(variables.get("ansible_connection") or self._play.connection) == CONNECTION:
                member = render(variables.get("muster_member") or variables.get("ansible_host") or name)
                meshes[render(variables.get("muster_dir") or "") or None][name] = str(member)
        return meshes

    def _add(self, result: Any, outcome: str) -> None:
        host, task, values = _part(result, "host").name, _part(result, "task"), _part(result, "result")
        if not self._hosts or host not in self._hosts:
            return
        record, member = self._hosts[host]
        self._has_failed[host] = self._has_failed.get(host, False) or outcome in ("failed", "unreachable")
        is_secret = task.no_log or "censored" in values
        has_message = not is_secret and outcome not in ("ok", "changed", "skipped")
        record.add(
            {
                "member": member,
                "name": _name_as_written(task) if is_secret else task.get_name(),
                "action": task.action,
                "outcome": outcome,
                "message": _message_of(values)[:MESSAGE_LENGTH] if has_message else "",
            }
        )

    def _end(self) -> None:
        hosts = self._hosts or {}
        # A host can fail with no result of its own: through `run_once`, `any_errors_fatal` or a missing role.
        for host in _task_queue_manager()._failed_hosts:
            if self._has_failed.get(host) is False:
                record, member = hosts[host]
                record.add({"member": member, **STOPPED})
        for record in {record for record, _ in hosts.values()}:
            try:
                record.end()
            except HelperError as error:
                self._display.warning(f"muster's record of this play, {record.id}, is not whole: {error}")
        self._play, self._hosts, self._has_failed = None, None, {}


def _task_queue_manager() -> Any:
    """It calls every callback, but tells none which hosts have failed."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), TaskQueueManager):
        frame = frame.f_back
    assert frame, "called by something other than Ansible"
    return frame.f_locals["self"]


def _part(result: Any, name: str) -> Any:
    """Before ansible-core 2.19, a result's host, task and values have only private names."""
    return getattr(result, name) if hasattr(result, name) else getattr(result, "_" + name)


def _name_as_written(task: Any) -> str:
    """By the time that a task has run, its name holds the values of its variables."""
    return str((task.get_ds() or {}).get("name") or task.action)


def _message_of(values: dict[str, Any]) -> str:
    """Why a task failed. Ansible has already censored each item of a loop that has `no_log`."""
    items = values["results"] if isinstance(values.get("results"), list) else []
    failed = [item for item in items if isinstance(item, dict) and item.get("failed")]
    texts = [each.get(key) for each in (values, *failed) for key in ("msg", "reason", "stderr", "module_stderr")]
    if values.get("failed_when_result") is True:
        texts.insert(0, "its failed_when was true")
    return "\n".join(dict.fromkeys(str(text).strip() for text in texts if text))
