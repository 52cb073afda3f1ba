"""Avoids the jobs that would make, chmod and remove a task's temporary folder.

Ansible makes a folder for each copy and template before it knows whether the file has changed. Most files have not, so
the folder is made only once something may need it. A file is put there with the mode that Ansible is about to ask for.
"""

from __future__ import annotations

import json
import re

MAKE = re.compile(
    r'\( umask 77 && mkdir -p "` echo (?P<parent>/[\w./-]*\w) `" ?&& '
    r'mkdir "` echo (?P<path>(?P=parent)/(?P<name>ansible-tmp-[\d.-]+)) `" && echo (?P=name)="` echo (?P=path) `" \)',
    re.ASCII,
)
REMOVE = re.compile(r"rm -f -r (\S+)/ > /dev/null 2>&1")
CHMOD = re.compile(r"chmod u\+(?:rw)?x ([\w./ -]+)", re.ASCII)
# copy and template use these modules to inspect a file and set its attributes. Neither leaves anything in the folder.
NEED_NO_FOLDER = ("ansible.modules.stat", "ansible.modules.file")


class TemporaryFolders:
    def __init__(self) -> None:
        # The folders that have not been made yet, each with the script that makes it.
        self._pending: dict[str, str] = {}
        # Folders and files that are known to have the mode 0700.
        self._private: set[str] = set()

    def simulate(self, script: str) -> bytes | None:
        """Returns what the script would print, or None if it must really run."""
        if making := MAKE.fullmatch(script):
            self._pending[making["path"]] = script
            self._private.add(making["path"] + "/")
            return f"{making['name']}={making['path']}\n".encode("ascii")
        if removing := REMOVE.fullmatch(script):
            self._private.clear()
            return b"" if self._pending.pop(removing[1], None) else None
        if chmod := CHMOD.fullmatch(script):
            return b"" if not self._pending and self._private.issuperset(chmod[1].split()) else None
        return None

    def params_without_pending(self, entry: str, params: str) -> str | None:
        """Returns the module's arguments without the pending folders, or None if the module needs one of them.

        A module that is given no folder makes its own if it needs one.
        """
        for path in self._pending:
            params = re.sub(r'("_ansible_tmpdir": ?)' + re.escape(json.dumps(path + "/")), r"\1null", params)
        needs_no_folder = entry in NEED_NO_FOLDER and not any(path in params for path in self._pending)
        return params if needs_no_folder else None

    def take_pending(self) -> list[str]:
        """Returns the scripts that make the pending folders. The caller must run them."""
        scripts, self._pending = list(self._pending.values()), {}
        return scripts

    def mode_to_put(self, path: str) -> str | None:
        if path.rpartition("/")[0] + "/" not in self._private:
            return None
        self._private.add(path)
        return "0700"
