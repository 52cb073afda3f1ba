import type { ContextConnection } from "./wire/connection.ts";
import { asText } from "./wire/validate.ts";
import { within } from "./wire/waiting.ts";

/** Removing may take longer, but the run's result does not wait for it. */
const discardMs = 10_000;

/** A run's private folder in a context, made when it is first wanted. */
export class Scratch {
  readonly #link: ContextConnection;
  #folder: Promise<string> | undefined;

  constructor(link: ContextConnection) {
    this.#link = link;
  }

  folder(): Promise<string> {
    this.#folder ??= this.#link.start("scratch.make").result.then((path) => asText(path, 4096, /^\/[^\0]*$/));
    return this.#folder;
  }

  async folderIfMade(): Promise<string | undefined> {
    return this.#folder?.catch(() => undefined);
  }

  /** It never throws: a context that has been lost removes its own. */
  async discard(): Promise<void> {
    const removed = this.#folder?.then((path) => this.#link.start("scratch.discard", { path }).result);
    if (removed) await within(removed, discardMs, () => new Error("it is slow")).catch(() => {});
  }
}
