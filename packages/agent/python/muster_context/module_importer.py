"""Imports a module and its module_utils from bundles in memory, so that nothing is left on the member's disk."""

import marshal
from importlib.machinery import ModuleSpec
from importlib.util import decode_source
from types import CodeType, ModuleType
from typing import Any, Dict, List, Optional, Set, Tuple

from .bundles import unpack

# Where the files claim to be, in tracebacks. Nobody but root could put anything there.
ROOT = "/nonexistent/ansible_payload.zip"
# A module imports this to restart itself under another Python, which needs the files on disk.
RESPAWN = "ansible.module_utils.common.respawn"


class ModuleImporter:
    def __init__(self) -> None:
        self.archive_path = ""
        self._files: Dict[str, Dict[str, bytes]] = {}
        self._folders: Dict[str, Set[str]] = {}
        self._in_use: List[str] = []
        self._code: Dict[Tuple[str, str], CodeType] = {}
        self._newly_compiled: Dict[Tuple[str, str], CodeType] = {}

    def add_bundle(self, sha256: str, bundle: bytes) -> None:
        files = self._files[sha256] = unpack(bundle)
        self._folders[sha256] = {path[:at] for path in files for at, char in enumerate(path) if char == "/"}

    def use(self, bundles: List[str]) -> None:
        """Sets the bundles to import from. If several have a file, the first wins."""
        self._in_use, self._newly_compiled = bundles, {}

    def read(self, path: str) -> Optional[bytes]:
        return next((self._files[each][path] for each in self._in_use if path in self._files[each]), None)

    def newly_compiled(self) -> bytes:
        """The code that this process has compiled since `use`, for the warm parent's `add_compiled`."""
        return marshal.dumps(self._newly_compiled) if self._newly_compiled else b""

    def add_compiled(self, compiled: bytes) -> None:
        if compiled:
            self._code.update(marshal.loads(compiled))

    # The remaining public methods are Python's finder and loader protocols.

    def find_spec(self, name: str, path: object = None, target: object = None) -> Optional[ModuleSpec]:
        found = self._locate(name)
        if found is None:
            return None
        file = found[1]
        loader: Any = self
        spec = ModuleSpec(name, loader, origin=(self._write_archive() if name == RESPAWN else ROOT) + "/" + file)
        spec.has_location = True
        if file.endswith("/__init__.py"):
            spec.submodule_search_locations = [ROOT + "/" + file.rpartition("/")[0]]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(self.get_code(module.__name__), module.__dict__)

    def get_code(self, name: str) -> CodeType:
        key = self._locate(name)
        if key is None:
            raise ImportError("no module named " + name, name=name)
        if key not in self._code:
            source = self._files[key[0]].get(key[1], b"")
            self._code[key] = self._newly_compiled[key] = compile(
                source, ROOT + "/" + key[1], "exec", dont_inherit=True
            )
        return self._code[key]

    def get_source(self, name: str) -> Optional[str]:
        key = self._locate(name)
        return decode_source(self._files[key[0]].get(key[1], b"")) if key else None

    def get_data(self, path: str) -> bytes:
        data = self.read(path[len(ROOT) + 1 :]) if path.startswith(ROOT + "/") else None
        if data is None:
            raise FileNotFoundError(path)
        return data

    def _locate(self, name: str) -> Optional[Tuple[str, str]]:
        """Returns a module's bundle and file. A folder with no __init__.py counts as a package with an empty one."""
        if name.partition(".")[0] not in ("ansible", "ansible_collections"):
            return None
        stem = name.replace(".", "/")
        for file in (stem + "/__init__.py", stem + ".py"):
            for sha256 in self._in_use:
                if file in self._files[sha256]:
                    return sha256, file
        return next(((each, stem + "/__init__.py") for each in self._in_use if stem in self._folders[each]), None)

    def _write_archive(self) -> str:
        import zipfile

        files = {folder + "/__init__.py": b"" for each in self._in_use for folder in self._folders[each]}
        for each in reversed(self._in_use):
            files.update(self._files[each])
        with zipfile.ZipFile(self.archive_path, "w") as archive:
            for path, content in files.items():
                archive.writestr(path, content)
        return self.archive_path
