"""Spares jobs around a task's temporary folder.

Ansible makes one for each copy and template before it knows whether the file has changed. Most have not, so the folder
is made only once something may need it. A file is put there with the mode that Ansible is about to ask for.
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
ALLOW = re.compile(r"chmod u\+(?:rw)?x ([\w./ -]+)", re.ASCII)
# With these, copy and template look at a file and set its attributes. Neither leaves anything in the folder.
NEED_NO_FOLDER = ("ansible.modules.stat", "ansible.modules.file")


class TemporaryFolders:
    def __init__(self) -> None:
        # The script that makes each.
        self._unmade: dict[str, str] = {}
        # Folders and files that are known to have the mode 0700.
        self._private: set[str] = set()

    def answer(self, script: str) -> bytes | None:
        """What the script would print, if it need not run now."""
        if making := MAKE.fullmatch(script):
            self._unmade[making["path"]] = script
            self._private.add(making["path"] + "/")
            return f"{making['name']}={making['path']}\n".encode("ascii")
        if removing := REMOVE.fullmatch(script):
            self._private.clear()
            return b"" if self._unmade.pop(removing[1], None) else None
        if allowing := ALLOW.fullmatch(script):
            return b"" if not self._unmade and self._private.issuperset(allowing[1].split()) else None
        return None

    def without_unmade(self, entry: str, params: str) -> str | None:
        """A module's arguments, if it can do without the folders. One that is given none makes its own if it must."""
        for path in self._unmade:
            params = re.sub(r'("_ansible_tmpdir": ?)' + re.escape(json.dumps(path + "/")), r"\1null", params)
        is_free = entry in NEED_NO_FOLDER and not any(path in params for path in self._unmade)
        return params if is_free else None

    def take_unmade(self) -> list[str]:
        """The scripts that must now be run."""
        scripts, self._unmade = list(self._unmade.values()), {}
        return scripts

    def mode_to_put(self, path: str) -> str | None:
        if path.rpartition("/")[0] + "/" not in self._private:
            return None
        self._private.add(path)
        return "0700"
