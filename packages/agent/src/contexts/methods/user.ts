import become from "../../../python/become.py";
import type { Hop } from "../place.ts";
import { type Method, operand } from "./method.ts";

export const user: Method<Extract<Hop, { method: "user" }>> = {
  address: (hop) => `user ${hop.user}`,

  // Only on the spot can it be known whether the user exists, and whether it takes sudo to become them.
  command: (hop, python, pythonHere = hop.python || "python3") => [
    pythonHere,
    "-I",
    "-S",
    "-c",
    become,
    operand("user", hop.user),
    ...python,
  ],

  symptoms: [
    [/password is required/, "sudo wants a password"],
    [/must have a tty/, "sudo wants a terminal: turn off requiretty"],
    [/not in the sudoers|not allowed to|may not run sudo/, "sudo does not allow it"],
  ],
};
