import type { Hop } from "../hop.ts";
import { container } from "./container.ts";
import type { Method } from "./method.ts";
import { self } from "./self.ts";
import { ssh } from "./ssh.ts";
import { user } from "./user.ts";

const methods: Record<Hop["method"], Method<Hop>> = { ssh, docker: container, podman: container, self, user };

export const methodOf = (hop: Hop): Method<Hop> => methods[hop.method];
