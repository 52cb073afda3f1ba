"""For package, service, yum and dnf: picks the module for the member's own manager, from the tables in actions.ts."""

import json
from typing import Any

NOT_FOR_SYSTEMD = ("args", "arguments", "pattern", "runlevel", "sleep")


def adapt(call: Any) -> None:
    choice = json.loads(call.read("choice.json").decode("utf-8"))
    option, entries = choice["option"], choice["entries"]
    requested = str(call.args.pop(option, "auto")).lower()
    backend = call.fact(choice["fact"]) if requested == "auto" else requested
    entry = entries.get(backend, entries.get("otherwise"))
    if entry is None:
        advice = "install its collection and sync again, or give " + option + "= one of " + ", ".join(sorted(entries))
        raise ValueError(f"the mesh has no module for the package manager {backend}: {advice}")
    call.entry = entry
    if backend == "systemd":
        for name in NOT_FOR_SYSTEMD:
            call.args.pop(name, None)
