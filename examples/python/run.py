"""Runs a function on a target through muster's gRPC API, and prints what happens as it happens."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import grpc
from google.protobuf import json_format
from muster.v1 import job_pb2, publisher_pb2, publisher_pb2_grpc

# The exit codes of the muster command.
SUCCEEDED, SOME_FAILED, WRONG_CALL, NO_MESH = range(4)


class Lines:
    """Prints each member's output by whole lines, since a piece may end anywhere, even inside a character."""

    def __init__(self) -> None:
        self._unfinished: defaultdict[tuple[str, str], bytes] = defaultdict(bytes)

    def add(self, agent: str, output: job_pb2.RunOutput) -> None:
        field = output.WhichOneof("data")
        piece: str | bytes = getattr(output, field)
        key = (agent, field.removesuffix("_bytes"))
        data = self._unfinished[key] + (piece.encode() if isinstance(piece, str) else piece)
        *lines, self._unfinished[key] = data.split(b"\n")
        for line in lines:
            self._print(*key, line)

    def finish(self, agent: str) -> None:
        for stream in ("stdout", "stderr"):
            if rest := self._unfinished.pop((agent, stream), b""):
                self._print(agent, stream, rest)

    @staticmethod
    def _print(agent: str, stream: str, line: bytes) -> None:
        text = printable(line.decode(errors="backslashreplace"))
        print(f"{agent} | {text}", file=getattr(sys, stream), flush=True)


def printable(text: str) -> str:
    """A managed machine must not be able to send escape sequences to the terminal."""
    return "".join(char if char.isprintable() or char == "\t" else ascii(char)[1:-1] for char in text)


def describe(result: job_pb2.RunResult) -> str:
    words = [job_pb2.RunStatus.Name(result.status).removeprefix("RUN_STATUS_").lower()]
    if result.HasField("exit_code"):
        words.append(f"exit code {result.exit_code}")
    if result.HasField("value"):
        words.append(json.dumps(json_format.MessageToDict(result.value)))
    words += [result.value_json, result.error, "output truncated" if result.truncated else ""]
    return printable(", ".join(filter(None, words)))


def follow(responses: Iterable[publisher_pb2.RunResponse]) -> bool:
    """Prints a job's events, and returns whether every run succeeded."""
    lines = Lines()
    succeeded = False
    for response in responses:
        for event in response.events:
            if event.HasField("output"):
                lines.add(event.agent, event.output)
            elif event.HasField("result"):
                lines.finish(event.agent)
                print(f"{event.agent}: {describe(event.result)}", flush=True)
        if response.HasField("job"):
            succeeded = response.job.state == job_pb2.JOB_STATE_SUCCEEDED
    return succeeded


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=os.environ.get("MUSTER_DIR") or Path.home() / ".muster")
    parser.add_argument("target")
    parser.add_argument("function")
    parser.add_argument("args", nargs="*")
    options = parser.parse_args()

    path = options.dir / "client.json"
    try:
        client = json.loads(path.read_text())
    except (OSError, ValueError) as error:
        print(f"cannot read {path}: {error}", file=sys.stderr)
        return NO_MESH

    credentials = grpc.composite_channel_credentials(
        grpc.ssl_channel_credentials(client["ca"].encode()),
        grpc.access_token_call_credentials(client["token"]),
    )
    request = publisher_pb2.RunRequest(target=options.target, function=options.function, args=options.args)
    # Without this option, gRPC asks DNS for a TXT record that a mesh does not have.
    with grpc.secure_channel(client["server"], credentials, [("grpc.service_config_disable_resolution", 1)]) as channel:
        try:
            return SUCCEEDED if follow(publisher_pb2_grpc.PublisherServiceStub(channel).Run(request)) else SOME_FAILED
        except grpc.RpcError as error:
            print(f"{error.code().name}: {error.details()}", file=sys.stderr)
            wrong_call = error.code() in (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND)
            return WRONG_CALL if wrong_call else NO_MESH


if __name__ == "__main__":
    sys.exit(main())
