import type { ContextConnection } from "./wire/connection.ts";
import { asText } from "./wire/validate.ts";
import { within } from "./wire/waiting.ts";

/** Removing the folder may take longer than this, but the run's result does not wait any longer. */
const discardTimeoutMs = 10_000;

/** A run's private folder in a context, made when it is first wanted. */
export class Scratch {
  readonly #connection: ContextConnection;
  #folder: Promise<string> | undefined;

  constructor(connection: ContextConnection) {
    this.#connection = connection;
  }

  folder(): Promise<string> {
    this.#folder ??= this.#connection.start("scratch.make").result.then((path) => asText(path, 4096, /^\/[^\0]*$/));
    return this.#folder;
  }

  async folderIfMade(): Promise<string | undefined> {
    return this.#folder?.catch(() => undefined);
  }

  /** Never throws. If the connection is lost, the context removes its own scratch folders. */
  async discard(): Promise<void> {
    const removed = this.#folder?.then((path) => this.#connection.start("scratch.discard", { path }).result);
    if (removed) await within(removed, discardTimeoutMs, () => new Error("it is slow")).catch(() => {});
  }
}
