"""assemble, unarchive and uri can take a file from Ansible's controller. In a job, the member must have it."""

import json
import os
from typing import Any

ADVICE = "put the file on the member with `muster push`, and give remote_src=true"


def adapt(call: Any) -> None:
    args = call.args
    args.pop("decrypt", None)
    if call.name.endswith(".assemble"):
        args.setdefault("remote_src", True)
    if "src" in args and not call.is_true("remote_src"):
        raise ValueError("src would be a file on Ansible's controller: " + ADVICE)
    if call.name.endswith(".unarchive") and os.path.exists(os.path.expanduser(args.get("creates") or "")):
        print(json.dumps({"changed": False, "skipped": True, "msg": f"skipped, since {args['creates']} exists"}))
        raise SystemExit(0)
