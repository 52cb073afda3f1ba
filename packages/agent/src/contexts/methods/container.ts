import type { Hop } from "../hop.ts";
import { type Method, operand } from "./method.ts";

export const container: Method<Extract<Hop, { method: "docker" | "podman" }>> = {
  address: ({ method, container, user }) => `${method} ${user ? `${user}@` : ""}${container}`,

  command: ({ method, container, user }, python) => [
    method,
    "exec",
    "-i",
    // Even with no terminal, podman would take the bytes of Ctrl-P Ctrl-Q in a file as the order to detach.
    ...(method === "podman" ? ["--detach-keys="] : []),
    ...(user ? [`--user=${operand("user", user)}`] : []),
    "--",
    operand("container", container),
    ...python,
  ],

  unreachablePattern: /no such container|is not running|is paused|on running containers/i,
  symptoms: [
    [/no such container/i, "there is no such container"],
    [/is not running|is paused|on running containers/, "the container is not running"],
    [/unable to find user/, "there is no such user"],
    [/connect to (the Docker|Podman)/i, "the container engine cannot be reached"],
  ],
};
