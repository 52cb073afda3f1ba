"""The first code that a context runs. It makes the rest importable from memory, so that nothing is installed."""

import json
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Dict, Optional

PACKAGE = "muster_context"


class MemoryImporter:
    def __init__(self, sources: Dict[str, str]) -> None:
        self._sources = {PACKAGE + "." + name: source for name, source in sources.items()}
        self._sources[PACKAGE] = ""

    def find_spec(self, name: str, path: object = None, target: object = None) -> Optional[ModuleSpec]:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=name == PACKAGE) if name in self._sources else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self._sources[module.__name__], "<" + module.__name__ + ">", "exec"), module.__dict__)


def boot(program_json: str) -> None:
    """The program has `sources`, the name of the source to `start`, and the `arguments` of that source's `main`."""
    program = json.loads(program_json)
    sys.meta_path.insert(0, MemoryImporter(program["sources"]))
    # Kept so that the same program can be started again, as a warm parent.
    vars(import_module(PACKAGE))["PROGRAM"] = program
    import_module(PACKAGE + "." + program["start"]).main(*program["arguments"])
