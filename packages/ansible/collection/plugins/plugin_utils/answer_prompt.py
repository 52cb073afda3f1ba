"""Runs on the member, where it starts a become command and gives it the password if it asks for one.

The first line of its input is JSON with the command, the prompt, the password and the mark of success. The rest is for
the command, once that mark has been seen.
"""

import json
import os
import re
import select
import subprocess
import sys

PROMPT_TIMEOUT_SECONDS = 60


def main() -> int:
    settings = json.loads(sys.stdin.buffer.readline().decode("utf-8"))
    # The output goes to unbuffered pipes, so that the prompt can be removed before the agent sees it.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(["/bin/sh", "-c", settings["command"]], bufsize=0, **pipes)  # type: ignore[call-overload]
    # su's prompt is in the member's language.
    prompt = re.compile(
        (re.escape(settings["prompt"]) if settings["prompt"] else "(:|\uff1a)").encode("utf-8") + rb"\s*$"
    )
    seen = {process.stdout: b"", process.stderr: b""}
    still_open = list(seen)
    answered = False
    while still_open and settings["success"].encode("ascii") not in seen[process.stdout]:
        ready = select.select(still_open, [], [], PROMPT_TIMEOUT_SECONDS)[0]
        if not ready:
            process.terminate()
            sys.exit("Timeout waiting for the privilege escalation prompt")
        for pipe in ready:
            chunk = os.read(pipe.fileno(), 65536)
            seen[pipe] += chunk
            if not chunk:
                still_open.remove(pipe)
            elif prompt.search(seen[pipe]) and settings["success"].encode("ascii") not in seen[pipe]:
                if answered:
                    process.stdin.close()
                    sys.exit("Incorrect become password")
                process.stdin.write(settings["password"].encode("utf-8") + b"\n")
                answered, seen[pipe] = True, b""

    stdout, stderr = process.communicate(sys.stdin.buffer.read())
    sys.stdout.buffer.write(seen[process.stdout].lstrip() + stdout)
    sys.stderr.buffer.write(seen[process.stderr].lstrip() + stderr)
    return int(process.returncode if process.returncode >= 0 else 128 - process.returncode)


if __name__ == "__main__":
    sys.exit(main())
