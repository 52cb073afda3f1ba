import { basename, join, resolve } from "node:path";
import { isJsonObject, type JsonObject, messageOf } from "@muster/base";
import { checkName, invalid, MusterError } from "@muster/protocol";
import { pathOf, type Unpacked, under, unpack } from "@muster/transfer";
import type { Connection } from "./connection.ts";
import { compact } from "./fields.ts";
import { type PullOptions, type PullSource, Transfer } from "./files.ts";
import type { Result } from "./job-events.ts";
import type { Job } from "./jobs.ts";

interface CollectorOptions extends PullOptions {
  readonly remote: string;
  readonly localDir: string;
}

type Copy = Unpacked & { readonly path: string };

/** A download that began before the member's result, because the member offered its file. */
interface DirectDownload {
  readonly stop: AbortController;
  /** Set once the offer has come. */
  manifest?: string;
  /** Undefined if it failed. The member then stores the file, and it is collected as any other. */
  copy?: Promise<Copy | undefined>;
}

/** The caller's end of a pull: it brings what each member sent into that member's own folder. */
export class Collector {
  readonly #connection: Connection;
  readonly #options: CollectorOptions;
  #direct: DirectDownload | undefined;

  constructor(connection: Connection, options: CollectorOptions) {
    this.#connection = connection;
    this.#options = options;
  }

  /**
   * Asks a job's only member to send a large file straight here. A timeout would then count this end's time too, so a
   * job that has one does not ask.
   */
  begin(job: Job, grantId: string, signal: AbortSignal): void {
    const { store, timeoutMs } = this.#options;
    if (this.#direct || job.state !== "running" || job.counts.total !== 1 || store || timeoutMs) return;
    const direct: DirectDownload = { stop: new AbortController() };
    const stopped = AbortSignal.any([signal, direct.stop.signal, this.#connection.closing]);
    direct.copy = this.#takeOffer(direct, grantId, stopped).catch(() => undefined);
    this.#direct = direct;
  }

  /** Stops waiting for an offer, or downloading it. The member then stores its file, for any other loop to collect. */
  end(): void {
    this.#direct?.stop.abort();
  }

  /** A result whose files cannot be had becomes a failure. */
  async finish(result: Result, grantId: string, signal: AbortSignal): Promise<Result> {
    const { agent, value, ...rest } = result;
    const { manifest, skipped } = result.status === "succeeded" && isJsonObject(value) ? value : ({} as JsonObject);
    const direct = this.#direct;
    if (manifest === undefined || direct?.manifest !== manifest) direct?.stop.abort();
    const downloaded = await direct?.copy;
    if (result.status !== "succeeded") return result;
    try {
      if (typeof manifest !== "string") throw invalid("the member sent no list of files");
      const copy =
        (direct?.manifest === manifest && downloaded) ||
        (await this.#download({ delivery: { grantId, memberId: agent } }, manifest, signal));
      return { ...result, value: compact({ ...copy, skipped }) as JsonObject };
    } catch (error) {
      if (!(error instanceof MusterError) || error.code === "UNAVAILABLE") throw error;
      return {
        agent,
        ...rest,
        status: "failed",
        reason: "download_failed",
        error: `cannot collect its files: ${messageOf(error)}`,
      };
    }
  }

  async #takeOffer(direct: DirectDownload, grantId: string, signal: AbortSignal): Promise<Copy | undefined> {
    const { file } = this.#connection;
    for await (const { terms } of file.AwaitOffer({ grantId }, { signal })) {
      if (!terms?.delivery) break;
      direct.manifest = terms.manifest;
      const copy = await this.#download({ delivery: terms.delivery, acceptOffered: true }, terms.manifest, signal);
      // If this is lost, the member stores the file, and only then ends its run.
      await file.EndOffer({ terms }, { signal }).catch(() => {});
      return copy;
    }
  }

  async #download(source: PullSource, manifest: string, signal: AbortSignal): Promise<Copy> {
    const { remote, localDir, preserve, inPlace, onProgress } = this.#options;
    const { memberId } = source.delivery;
    checkName("the member's id", memberId);
    // Neither name comes from the member.
    const name = basename(remote);
    const folder = join(resolve(localDir), memberId);
    const copy = under(folder, ["", ".", "..", "~"].includes(name) ? "" : name);
    const { local, fileClient } = new Transfer(this.#connection, signal, source);
    await local.makeFolder(folder, { parents: true });
    const unpacked = await unpack(local, copy, manifest, fileClient, { preserve, inPlace, onProgress, distrust: true });
    return { ...unpacked, path: pathOf(copy) };
  }
}
