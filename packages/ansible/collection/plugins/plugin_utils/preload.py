"""Ansible forks a worker for each task. Whatever the controller loads before that, no worker has to load again."""

from __future__ import annotations

import gc
import os
from functools import cache
from importlib import import_module

import jinja2
from ansible.plugins.loader import connection_loader

# These are imported, not loaded as plugins, so that a playbook's own plugin of the same name still wins.
COMMON_ACTIONS = ("command", "copy", "normal", "shell", "template")


@cache
def preload(connection: str) -> None:
    connection_loader.get(connection, class_only=True)
    for name in COMMON_ACTIONS:
        import_module("ansible.plugins.action." + name)
    # Jinja compiles the patterns of its lexer on first use.
    for trim_blocks in (True, False):
        jinja2.Environment(trim_blocks=trim_blocks).parse("{{ 0 }}")
    # A worker's collector would otherwise touch, and so copy, all of the controller's memory.
    os.register_at_fork(after_in_child=gc.freeze)
