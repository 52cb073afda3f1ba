import type { Content, FileClient } from "./file-client.ts";

/**
 * Uploads one pack while the next is being read. The last one waits for the manifest and shares its look-up, which
 * saves a small push half of its round trips.
 */
export class UploadQueue {
  readonly #fileClient: FileClient;
  #waiting: Content | undefined;
  #underWay = Promise.resolve();

  constructor(fileClient: FileClient) {
    this.#fileClient = fileClient;
  }

  async add(content: Content): Promise<void> {
    await this.start();
    this.#waiting = content;
  }

  /** Starts the upload of the content that waits, once the one before it is done. */
  async start(): Promise<void> {
    if (this.#waiting === undefined) return;
    await this.#underWay;
    this.#underWay = this.#fileClient.upload(this.#waiting);
    this.#underWay.catch(() => {});
    this.#waiting = undefined;
  }

  /** Returns once every content has been uploaded, `last` included. */
  async finish(...last: Content[]): Promise<void> {
    const contents = this.#waiting ? [this.#waiting, ...last] : last;
    this.#waiting = undefined;
    await Promise.all([this.#underWay, contents.length > 0 && this.#fileClient.upload(...contents)]);
  }
}
