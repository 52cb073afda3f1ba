"""Turns what a module printed into the run's value."""

import json
import re
from typing import Any, Dict, List, Optional

STARS = "********"
# What Ansible puts in place of a whole value.
ALREADY_HIDDEN = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
# Each failed attempt to parse an object can read all of the output, so their number is bounded.
MAX_PARSE_FAILURES = 200
RESULT_KEYS = {"changed", "failed", "invocation", "rc"}
# Programs look for these keys, so they are not censored even if a short secret happens to be a part of one.
KNOWN_KEYS = RESULT_KEYS | {"after", "before", "diff", "msg", "skipped", "stderr", "stdout", "warnings"}
# Most readers of JSON, muster among them, would round a larger integer.
MAX_EXACT_INTEGER = 2**53 - 1


def read(stdout: bytes, secrets: List[str], additions: Dict[str, object]) -> Optional[Dict[str, object]]:
    """Returns the run's `value`, and its `error` if the module failed. None if the module printed no JSON object."""
    found = _find_object(stdout.decode("utf-8", "replace"))
    if found is None:
        return None
    # `invocation` repeats the arguments, and only the module knows which of those are secret.
    found.pop("invocation", None)
    if found.get("changed"):
        found.update(additions)
    value = _sanitize({key: item for key, item in found.items() if not key.startswith("_ansible_")}, secrets)
    if not value.get("failed", value.get("rc") not in (None, 0, "0")):
        return {"value": value}
    return {"value": value, "error": str(value.get("msg") or "the module failed")}


def no_json_error(stderr: bytes, style: str) -> str:
    last_line = stderr.decode("utf-8", "replace").strip().rpartition("\n")[2]
    # Any script that shows no sign of another style is taken for an old-style module.
    advice = " (if it is a plain script, add it with --style script)" if style == "old" else ""
    return "the module printed no JSON" + (": " + last_line if last_line else "") + advice


def censor_bytes(output: bytes, secrets: List[str]) -> bytes:
    return _censor(output.decode("utf-8", "surrogateescape"), secrets).encode("utf-8", "surrogateescape")


def _find_object(text: str) -> Optional[Dict[str, Any]]:
    """A module, or something that it ran, may print before and after its result, and that may be JSON too.

    Of the objects that begin a line, the result is the last that has one of a result's keys, or else the last.
    """
    decoder = json.JSONDecoder(parse_constant=str)
    opening = re.compile(r"^[ \t]*(?=\{)", re.MULTILINE)
    result = last = None
    at = parse_failures = 0
    while parse_failures < MAX_PARSE_FAILURES:
        match = opening.search(text, at)
        if match is None:
            return result or last
        try:
            last, at = decoder.raw_decode(text, match.end())
        except (ValueError, RecursionError) as error:
            # An object inside a malformed object is not the result, so the search goes on after the error.
            at = max(getattr(error, "pos", 0), match.end() + 1)
            parse_failures += 1
            continue
        if RESULT_KEYS.intersection(last):
            result = last
    return result


def _censor(text: str, secrets: List[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A traceback shows a value as Python or JSON would spell it.
        for spelling in (secret, repr(secret)[1:-1], json.dumps(secret)[1:-1]):
            text = text.replace(spelling, STARS)
    return text


def _sanitize(value: Any, secrets: List[str]) -> Any:
    if isinstance(value, str):
        return value if value == ALREADY_HIDDEN else _censor(value, secrets)
    if isinstance(value, int) and abs(value) > MAX_EXACT_INTEGER:
        return _censor(str(value), secrets)
    if isinstance(value, list):
        return [_sanitize(item, secrets) for item in value]
    if not isinstance(value, dict):
        return value
    if "__ansible_type" in value:
        return _sanitize(_untagged(value), secrets)
    sanitized: Dict[str, object] = {}
    for key, item in value.items():
        shown = key if key in KNOWN_KEYS else _censor(key, secrets)
        # Two censored keys would otherwise collide.
        while shown != key and (shown in sanitized or shown in value):
            shown += "*"
        sanitized[shown] = _sanitize(item, secrets)
    return sanitized


def _untagged(tagged: Dict[str, Any]) -> object:
    """Since Ansible 2.19, a warning, an error or a date is an object that names its type. Returns the older form."""
    event = tagged.get("event")
    if not isinstance(event, dict):
        return tagged.get("value", tagged.get("iso8601"))
    if tagged["__ansible_type"] == "DeprecationSummary":
        return {"msg": event.get("msg"), **{key: tagged[key] for key in ("version", "date") if tagged.get(key)}}
    return event.get("formatted_traceback") or event.get("msg")
