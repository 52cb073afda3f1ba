"""Recognises the commands and payloads that Ansible makes. Each function returns None unless it is sure."""

from __future__ import annotations

import ast
import re
import shlex
from typing import NamedTuple

# A word in which a shell would expand nothing: plain characters, and what shlex.quote makes.
LITERAL = r"""(?:[\w@%+=:,./-]|'[^']*'|"'")+"""
LITERALS = re.compile(rf"\s*{LITERAL}(?:\s+{LITERAL})*\s*", re.ASCII)
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.ASCII | re.DOTALL)
PYTHON = re.compile(r"(^|/)(platform-)?python[\d.]*$")
OLDER_ENTRY = re.compile(rb"runpy\.run_module\(mod_name=('[^']+')")
PLAIN_SHELLS = ("/bin/sh", "/usr/bin/sh")
# Ansible puts this after each command, for ssh's sake.
COMMAND_SUFFIX = " && sleep 0"


class Payload(NamedTuple):
    entry: str
    params: str
    profile: str
    zip_base64: bytes


class Interpreter(NamedTuple):
    argv: list[str]
    env: dict[str, str]


def script_of(command: str) -> str | None:
    """What is inside `/bin/sh -c '... && sleep 0'`."""
    words = _words_of(command)
    if len(words) == 3 and words[0] in PLAIN_SHELLS and words[1] == "-c" and words[2].endswith(COMMAND_SUFFIX):
        return words[2][: -len(COMMAND_SUFFIX)]
    return None


def sudo_of(script: str, success: str) -> tuple[str, str] | None:
    """The user and the inner script, if this is become's own sudo with its default flags and no password."""
    words = _words_of(script)
    announcement = f"echo {success} ; "
    if len(words) != 9 or words[:5] != ["sudo", "-H", "-S", "-n", "-u"] or words[5].startswith("#"):
        return None
    if words[6] not in PLAIN_SHELLS or words[7] != "-c" or not words[8].startswith(announcement):
        return None
    return words[5], words[8][len(announcement) :]


def interpreter_of(script: str) -> Interpreter | None:
    """The interpreter, if the script only sets variables and starts a Python that reads its program from stdin."""
    words = _words_of(script)
    env = {}
    while words and (assignment := ASSIGNMENT.fullmatch(words[0])):
        env[assignment[1]] = assignment[2]
        words.pop(0)
    if len(words) == 2 and words[0] == "/usr/bin/env":
        words.pop(0)
    is_python = len(words) == 1 and PYTHON.search(words[0])
    return Interpreter(words, env) if is_python else None


def payload_of(data: bytes) -> Payload | None:
    """The parts of an AnsiballZ program, unless it is to do more than run the module."""
    try:
        call = data.rfind(b"\n    _ansiballz_main(\nansible_module=")
        return _newer_payload(data[call:]) if call >= 0 else _older_payload(data)
    except (KeyError, SyntaxError, ValueError):
        return None


def _newer_payload(call: bytes) -> Payload | None:
    """Since Ansible 2.19, the program ends in a call that has one argument on each line."""
    arguments = dict(line.rstrip(b",").split(b"=", 1) for line in call.split(b"\n")[2:] if b"=" in line)
    entry, params, profile = (_literal(arguments.pop(name)) for name in (b"module_fqn", b"params", b"profile"))
    zip_base64 = arguments.pop(b"zip_data").strip(b"'")
    del arguments[b"ansible_module"], arguments[b"date_time"]
    is_plain = arguments == {b"rlimit_nofile": b"0", b"extensions": b"{}"}
    return Payload(entry, params, profile, zip_base64) if is_plain else None


def _older_payload(data: bytes) -> Payload | None:
    before, _, rest = data.partition(b"\n    ZIPDATA = ")
    zip_literal, _, rest = rest.partition(b"\n")
    code, _, rest = rest.partition(b"\n    ANSIBALLZ_PARAMS = ")
    entry = OLDER_ENTRY.search(code)
    if not entry or b"_ANSIBALLZ_WRAPPER" not in before or b"setrlimit" in before or b"COVERAGE_FILE" in code:
        return None
    return Payload(_literal(entry[1]), _literal(rest.partition(b"\n")[0]), "", zip_literal.strip(b"r'\""))


def _literal(source: bytes) -> str:
    value = ast.literal_eval(source.decode("utf-8"))
    if not isinstance(value, str):
        raise ValueError("not text")
    return value


def _words_of(script: str) -> list[str]:
    return shlex.split(script) if LITERALS.fullmatch(script) else []
