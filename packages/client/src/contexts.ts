import { notOptions as _, guardMethods, invalid } from "@muster/protocol";
import type { Connection } from "./connection.ts";
import { type Member, toMember } from "./members.ts";

export interface ContextOptions {
  /** The agents that may open it, as a target. Default for ssh: any. */
  readonly gateway?: string | undefined;
  /** A member to open it from. */
  readonly via?: string | undefined;
  /** Paths on the machine that runs ssh. */
  readonly identityFile?: string | undefined;
  readonly knownHostsFile?: string | undefined;
  /** Contexts with the same address and settings share one connection, unless their discriminators differ. */
  readonly discriminator?: string | undefined;
  readonly labels?: Readonly<Record<string, string>> | undefined;
}

/**
 * Members without an agent. They are removed like any other, and the function `context.reset` closes one's connection.
 */
export class Contexts {
  readonly #connection: Connection;

  static {
    guardMethods(Contexts, {
      add: [
        _,
        _,
        { gateway: true, via: true, identityFile: true, knownHostsFile: true, discriminator: true, labels: true },
      ],
      list: [],
    });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** `address` is `ssh://[USER@]HOST[:PORT]`, `docker://CONTAINER` or `podman://CONTAINER`. The first job opens it. */
  async add(id: string, address: string, options: ContextOptions = {}): Promise<void> {
    // On the wire it would mean "any agent".
    if (options.gateway === "" || options.via === "")
      throw invalid(`the ${options.via === "" ? "member to go through" : "gateway"} is empty`);
    await this.#connection.repeat((call) => this.#connection.context.AddContext({ ...options, id, address }, call));
  }

  async list(): Promise<Member[]> {
    const { context } = this.#connection;
    const pages = await this.#connection.allPages((pageToken, call) =>
      context.ListMembers({ contextsOnly: true, pageToken }, call),
    );
    return pages.flatMap(({ members }) => members.map(toMember));
  }
}
