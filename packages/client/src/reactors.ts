import type { HoldReactorRequestInit, HoldReactorResponse, Reactor, SaveProgressRequestInit } from "@muster/protocol";
import { notOptions as _, guardMethods } from "@muster/protocol";
import type { Connection } from "./connection.ts";
import type { Settings } from "./settings.ts";

/** What the mesh keeps for reactors. `muster-mesh/reactor` is built on this. */
export class Reactors {
  readonly #connection: Connection;

  static {
    guardMethods(Reactors, {
      list: [],
      remove: [_],
      hold: [{ name: true, holder: true, renewal: true, release: true }],
      save: [{ name: true, holder: true, entries: true, finalizers: true }],
      read: [_, _],
    });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** The settings with which another thread can connect to the same mesh. */
  get settings(): Settings {
    return this.#connection.settings;
  }

  async list(): Promise<Reactor[]> {
    return (await this.#connection.repeat((call) => this.#connection.context.ListReactors({}, call))).reactors;
  }

  /** Deletes the progress of a reactor that is not running, and releases its finalizers. */
  async remove(name: string): Promise<void> {
    await this.#connection.context.RemoveReactor({ name }, this.#connection.options);
  }

  async hold(request: HoldReactorRequestInit): Promise<HoldReactorResponse> {
    return this.#connection.repeat((call) => this.#connection.context.HoldReactor(request, call));
  }

  async save(request: SaveProgressRequestInit): Promise<void> {
    await this.#connection.repeat((call) => this.#connection.context.SaveProgress(request, call));
  }

  /** All its entries, or the one with this key. */
  async read(name: string, key = ""): Promise<Map<string, string>> {
    const { context } = this.#connection;
    const pages = await this.#connection.allPages((pageToken, call) =>
      context.ReadProgress({ name, key, pageToken }, call),
    );
    return new Map(pages.flatMap(({ entries }) => Object.entries(entries)));
  }
}
