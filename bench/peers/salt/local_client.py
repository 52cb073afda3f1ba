"""Calls each function that it reads on every minion with Salt's LocalClient, and prints what each minion returned.

The argument is the master's configuration file. Each line, in and out, is JSON.
"""

import json
import sys

from salt.client import LocalClient  # type: ignore[import-not-found]


def main(master_config: str) -> None:
    client = LocalClient(master_config)
    for line in sys.stdin:
        function, *args = json.loads(line)
        print(json.dumps(client.cmd("*", function, args)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
