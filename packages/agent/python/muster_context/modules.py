"""Runs one Ansible module."""

import json
from contextlib import ExitStack
from typing import List

from . import bundles, commands, module_output, working_folder
from .runners import RUNNERS
from .stream import Request, Stream
from .wire import RETURNED, STDERR


def run(request: Request, stream: Stream) -> commands.Exit:
    """If bundles are missing, nothing is started, and the answer lists the bundles that the agent must send first."""
    call = request["module"]
    found = bundles.find(call["bundles"])
    missing = [sha256 for sha256 in call["bundles"] if sha256 not in found]
    if missing:
        return {"missing": missing}

    request = working_folder.choose(request)
    out: List[bytes] = []
    err: List[bytes] = []
    runner = RUNNERS[call["style"]](request, found)
    with ExitStack() as cleanup:
        runner.set_up(cleanup)
        if "payload" in call:
            # Ansible reads the output itself.
            return commands.watch(runner.start, commands.to_agent(stream), request, stream)
        result = commands.watch(runner.start, (out.append, err.append), request, stream)

    stdout, stderr = b"".join(out), b"".join(err)
    returned = None if result.get("stopped") else module_output.read(stdout, runner.secrets, runner.additions)
    if returned is not None:
        stream.send_all(json.dumps(returned).encode("ascii"), RETURNED)
        return result
    stdout, stderr = (module_output.censor_bytes(output, runner.secrets) for output in (stdout, stderr))
    stream.send_all(stdout)
    stream.send_all(stderr, STDERR)
    return {"error": module_output.no_json_error(stderr, call["style"]), **result}
