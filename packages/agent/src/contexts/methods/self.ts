import type { Hop } from "../hop.ts";
import type { Method } from "./method.ts";

export const self: Method<Extract<Hop, { method: "self" }>> = {
  address: () => "this machine",
  command: (_hop, python) => [...python],
  symptoms: [],
};
