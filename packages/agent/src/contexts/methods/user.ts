import become from "../../../python/become.py";
import type { Hop } from "../hop.ts";
import { type Method, operand } from "./method.ts";

export const user: Method<Extract<Hop, { method: "user" }>> = {
  address: ({ user, login }) => `user ${user}${login ? `, from ${login}` : ""}`,

  // become.py runs on the target machine, since only there is it known whether the user exists and whether sudo is
  // needed.
  command: (hop, python, pythonHere = hop.python || "python3") => [
    ...[pythonHere, "-I", "-S", "-c", "import sys;exec(sys.argv[1])", become],
    ...(hop.login ? ["login", operand("user", hop.login)] : []),
    ...[hop.by ?? "switch", operand("user", hop.user)],
    "--",
    ...python,
  ],

  // Where a pattern has alternatives, sudo's wording comes first and sudo-rs's last.
  symptoms: [
    [/password is required|interactive authentication is required/, "sudo wants a password"],
    [/must have a tty/, "sudo wants a terminal: turn off requiretty"],
    [/not in the sudoers|not allowed to|may not run sudo|afraid I can't do that/, "sudo does not allow it"],
    [/"no new privileges" flag/, "sudo cannot work under NoNewPrivileges"],
  ],
};
