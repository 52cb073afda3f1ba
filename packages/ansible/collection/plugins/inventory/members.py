from __future__ import annotations

import re
from contextlib import closing
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Constructable
from ansible.utils.unsafe_proxy import wrap_var
from ansible.utils.vars import isidentifier
from ansible.vars.reserved import get_reserved_names

from ..plugin_utils.helper import Head, Helper, HelperError
from ..plugin_utils.play_record import CONNECTION, enable_callback
from ..plugin_utils.preload import preload

DOCUMENTATION = """
name: members
short_description: The members of a muster mesh
description:
  - Each member is a host. A label KEY=VALUE gives the variable KEY and the group KEY_VALUE, and each of the mesh's
    groups is a group.
  - Hosts also have muster_member, muster_labels, muster_groups, muster_facts and muster_online.
author: The muster project
extends_documentation_fragment: [ansible.builtin.constructed]
options:
  plugin:
    description: Marks the file as this plugin's.
    required: true
    choices: [muster.mesh.members]
  target:
    description: Only the members that this matches.
    type: string
    default: "*"
  dir:
    description: The folder that holds client.json. The default is MUSTER_DIR, then ~/.muster.
    type: path
"""


class InventoryModule(BaseInventoryPlugin, Constructable):  # type: ignore[misc]
    NAME = "muster.mesh.members"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith((".yml", ".yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        self._refuse_unknown(self._read_config_data(path))
        try:
            with closing(Helper(self.get_option("dir"))) as helper:
                mesh = helper.request({"op": "inventory", "target": self.get_option("target")})[0]
        except HelperError as error:
            raise AnsibleParserError(str(error)) from None

        groups = {name: set(ids) for name, ids in mesh["groups"].items()}
        reserved = get_reserved_names()
        for name in groups:
            inventory.add_group(_group_name(name))
        for member in mesh["members"]:
            self._add(member, [name for name, ids in groups.items() if member["id"] in ids], reserved)
        enable_callback()
        preload(CONNECTION)

    def _refuse_unknown(self, settings: dict[str, object]) -> None:
        """A misspelt `target` would otherwise mean every member."""
        for name in settings:
            try:
                self.get_option(name)
            except KeyError:
                raise AnsibleParserError(f"{self.NAME} has no option {name}") from None

    def _add(self, member: Head, groups: list[str], reserved: set[str]) -> None:
        host, labels = member["id"], member["labels"]
        self.inventory.add_host(host)
        for name in [*groups, *(f"{key}_{value}" if value else key for key, value in labels.items())]:
            self.inventory.add_child(self.inventory.add_group(_group_name(name)), host)

        variables = {
            "ansible_connection": CONNECTION,
            **{key: value for key, value in labels.items() if isidentifier(key) and key not in reserved},
            "muster_member": host,
            "muster_labels": labels,
            "muster_groups": groups,
            "muster_facts": member["facts"],
            "muster_online": member["online"],
        }
        if self.get_option("dir"):
            variables["muster_dir"] = self.get_option("dir")
        # A member writes its own facts, and the controller must never take them for templates.
        variables = wrap_var(variables)
        for name, value in variables.items():
            self.inventory.set_variable(host, str(name), value)

        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, host, strict=strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, host, strict=strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, host, strict=strict)


def _group_name(name: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", name)
