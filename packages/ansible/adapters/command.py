"""command and shell are one module, which takes its command under an internal name."""

from typing import Any


def adapt(call: Any) -> None:
    if "cmd" in call.args:
        if "_raw_params" in call.args:
            raise ValueError("give the command either as an argument or as cmd=, and not both")
        call.args["_raw_params"] = call.args.pop("cmd")
    if call.name.endswith(".shell"):
        call.args["_uses_shell"] = True
