"""Runs each command that it reads with ClusterShell's library, and prints what each host printed.

The arguments are the hosts and the options for ssh. Each line, in and out, is JSON.
"""

import json
import sys

from ClusterShell.Task import task_self  # type: ignore[import-not-found]


def main(hosts: str, ssh_options: str) -> None:
    task = task_self()
    task.set_info("ssh_options", ssh_options)
    for line in sys.stdin:
        task.run(json.loads(line), nodes=hosts, stdin=False)
        answers = {
            host: task.node_retcode(host) == 0 and bytes(output).decode()
            for output, group in task.iter_buffers()
            for host in group
        }
        print(json.dumps(answers), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
