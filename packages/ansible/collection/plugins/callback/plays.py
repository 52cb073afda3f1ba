from __future__ import annotations

import os
from collections import defaultdict
from typing import Any

from ansible import context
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
        if ignore_errors:
            self._add(result, "ignored")
        else:
            self._add(result, "rescued" if _part(result, "host").name in self._hosts_in_play() else "failed")

    def _hosts_in_play(self) -> list[str]:
        """The play's hosts, in all its batches, that have not failed."""
        return list(self._play.get_variable_manager().get_vars(play=self._play)["ansible_play_hosts"])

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
        for name in self._hosts_in_play():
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
        for record in {record for record, _ in (self._hosts or {}).values()}:
            try:
                record.end()
            except HelperError as error:
                self._display.warning(f"muster's record of this play, {record.id}, is not whole: {error}")
        self._play, self._hosts = None, None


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
    texts = [each.get(key) for each in (values, *failed) for key in ("msg", "stderr", "module_stderr")]
    if values.get("failed_when_result") is True:
        texts.insert(0, "its failed_when was true")
    return "\n".join(dict.fromkeys(str(text).strip() for text in texts if text))
