import { notOptions as _, checkTargetLength, guardMethods } from "@muster/protocol";
import type { Connection } from "./connection.ts";

/** A target with a name, which other targets use as `N@name`. */
export interface Group {
  readonly name: string;
  readonly target: string;
}

export class Groups {
  readonly #connection: Connection;

  static {
    guardMethods(Groups, { set: [_, _], list: [], remove: [_] });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async set(name: string, target: string): Promise<void> {
    checkTargetLength(target);
    await this.#connection.repeat((options) => this.#connection.context.SetGroup({ name, target }, options));
  }

  async list(): Promise<Group[]> {
    const { context } = this.#connection;
    const pages = await this.#connection.allPages((pageToken, options) => context.ListGroups({ pageToken }, options));
    return pages.flatMap(({ groups }) => groups);
  }

  async remove(name: string): Promise<void> {
    await this.#connection.context.RemoveGroup({ name }, this.#connection.options);
  }
}
