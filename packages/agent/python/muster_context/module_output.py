"""Makes a run's value of what a module printed."""

import json
import re
from typing import Any, Dict, List, Optional

STARS = "********"
# What Ansible puts in place of a whole value.
ALREADY_HIDDEN = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
# Each try may read all the output.
MOST_TRIES = 50


def read(stdout: bytes, secrets: List[str], additions: Dict[str, object]) -> Optional[Dict[str, object]]:
    """The run's `value`, and its `error` if it failed. Nothing if the module printed no JSON object."""
    found = _find_object(stdout.decode("utf-8", "replace"))
    if found is None:
        return None
    # It repeats the arguments, and only the module knows which of them are secret.
    found.pop("invocation", None)
    if found.get("changed"):
        found.update(additions)
    value = _plain({key: item for key, item in found.items() if not key.startswith("_ansible_")}, secrets)
    if not value.get("failed", value.get("rc") not in (None, 0, "0")):
        return {"value": value}
    return {"value": value, "error": str(value.get("msg") or "the module failed")}


def complaint(stderr: bytes) -> str:
    last_line = stderr.decode("utf-8", "replace").strip().rpartition("\n")[2]
    return "the module printed no JSON" + (": " + last_line if last_line else "")


def censor_bytes(output: bytes, secrets: List[str]) -> bytes:
    return _censor(output.decode("utf-8", "surrogateescape"), secrets).encode("utf-8", "surrogateescape")


def _find_object(text: str) -> Optional[Dict[str, Any]]:
    """A module, or something that it ran, may print before and after its result. The last that fills its lines wins."""
    decoder = json.JSONDecoder(parse_constant=str)
    opening = re.compile(r"^[ \t]*(?=\{)", re.MULTILINE)
    found = None
    at = 0
    for _ in range(MOST_TRIES):
        match = opening.search(text, at)
        if match is None:
            break
        try:
            candidate, at = decoder.raw_decode(text, match.end())
        except (ValueError, RecursionError):
            at = match.end() + 1
            continue
        if found is None or "changed" in candidate or "failed" in candidate:
            found = candidate
    return found


def _censor(text: str, secrets: List[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A traceback shows a value as Python or JSON would spell it.
        for spelling in (secret, repr(secret)[1:-1], json.dumps(secret)[1:-1]):
            text = text.replace(spelling, STARS)
    return text


def _plain(value: Any, secrets: List[str]) -> Any:
    if isinstance(value, str):
        return value if value == ALREADY_HIDDEN else _censor(value, secrets)
    if isinstance(value, list):
        return [_plain(item, secrets) for item in value]
    if not isinstance(value, dict):
        return value
    if "__ansible_type" in value:
        return _plain(_untagged(value), secrets)
    return {key: _plain(item, secrets) for key, item in value.items()}


def _untagged(tagged: Dict[str, Any]) -> object:
    """Since 2.19 a warning, an error or a date is an object that names its type. This is what it was before."""
    event = tagged.get("event")
    if not isinstance(event, dict):
        return tagged.get("value", tagged.get("iso8601"))
    if tagged["__ansible_type"] == "DeprecationSummary":
        return {"msg": event.get("msg"), **{key: tagged[key] for key in ("version", "date") if tagged.get(key)}}
    return event.get("formatted_traceback") or event.get("msg")
