"""The controller's end of a play's record. helper/play-recorder.ts is the other."""

from __future__ import annotations

from contextlib import suppress

from ansible import constants

from .helper import Head, Helper, HelperError, mesh_dir_of

CALLBACK = "muster.mesh.plays"
CONNECTION = "muster.mesh.agent"

# The id of the play that is running, by the folder of its mesh. Each worker inherits this when it is forked.
_running: dict[str, str] = {}


def enable_callback() -> None:
    """Ansible reads its inventory before it loads callbacks, so an inventory plugin can still add one."""
    if CALLBACK not in constants.CALLBACKS_ENABLED:
        constants.CALLBACKS_ENABLED = [*constants.CALLBACKS_ENABLED, CALLBACK]


def running_play(mesh_dir: str | None) -> str | None:
    return _running.get(mesh_dir_of(mesh_dir))


class PlayRecord:
    """One play in one mesh. If its connection to the helper closes before `end`, the play counts as interrupted."""

    def __init__(self, mesh_dir: str | None, members: list[str], about: Head) -> None:
        self._mesh_dir = mesh_dir_of(mesh_dir)
        self._tasks: list[Head] = []
        self._helper = Helper(self._mesh_dir)
        self.id: str = self._helper.request({"op": "begin play", "members": members, **about})[0]["play"]
        _running[self._mesh_dir] = self.id

    def add(self, task: Head) -> None:
        """Does not wait for the mesh. If no helper can be had now, `end` tries again."""
        self._tasks.append(task)
        try:
            self._send_from(len(self._tasks) - 1)
        except OSError:
            with suppress(HelperError, OSError):
                self._reconnect()

    def end(self) -> None:
        del _running[self._mesh_dir]
        request = {"op": "end play"}
        try:
            self._helper.request(request)
        except HelperError:
            self._reconnect()
            self._helper.request(request)
        finally:
            self._helper.close()

    def _send_from(self, offset: int) -> None:
        self._helper.send({"op": "play tasks", "play": self.id, "tasks": self._tasks[offset:]})

    def _reconnect(self) -> None:
        """Nobody knows how much the last helper had passed on, so the new one gets all. The mesh drops the repeats."""
        earlier, self._helper = self._helper, Helper(self._mesh_dir)
        self._send_from(0)
        earlier.close()
