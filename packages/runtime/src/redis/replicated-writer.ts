import { sleep } from "@muster/base";
import { MusterError } from "@muster/protocol";
import type { Logger } from "pino";
import { masterOf, type RedisClient, type RedisTarget } from "./client.ts";
import { keysOf, type ScriptCall } from "./script.ts";

const replicaWaitMs = 2000;
const probePauseMs = 100;

/** WAIT covers only what came before this connection's last write. The DEL lets the SET through when Redis is full. */
const barrierLua = "redis.call('DEL', KEYS[1]) redis.call('SET', KEYS[1] .. 'barrier', '')";

interface Queued extends ScriptCall {
  resolve(reply: unknown): void;
  reject(error: unknown): void;
}

/**
 * Gives a script's reply only once the replicas have all that it wrote and all that it read, so that
 * nothing which leaves the mesh is forgotten in a failover.
 *
 * WAIT blocks its connection, so this has one of its own. The scripts that come during one WAIT share the next.
 */
export class ReplicatedWriter {
  readonly client: RedisClient;
  /** Whether too few replicas answer. Scripts then fail at once, and are not run. */
  isLagging = false;
  readonly #target: RedisTarget;
  readonly #prefix: string;
  readonly #log: Logger;
  readonly #queue: Queued[] = [];
  #isBusy = false;
  #isClosed = false;

  constructor(target: RedisTarget, prefix: string, log: Logger) {
    this.client = target.connect();
    this.#target = target;
    this.#prefix = prefix;
    this.#log = log;
  }

  send(call: ScriptCall): Promise<unknown> {
    if (this.isLagging) return Promise.reject(this.#tooFewReplicas());
    return new Promise((resolve, reject) => {
      this.#queue.push({ ...call, resolve, reject });
      if (!this.#isBusy) this.#drain();
    });
  }

  close(): void {
    this.#isClosed = true;
    this.client.disconnect();
  }

  async #drain(): Promise<void> {
    this.#isBusy = true;
    // While the replicas lag, empty batches find out when they are back.
    while (this.#queue.length > 0 || (this.isLagging && !this.#isClosed)) {
      const batch = this.#queue.splice(0);
      try {
        const replies = await this.#sendAndWait(batch);
        batch.forEach(({ resolve, reject }, i) => {
          const [error, reply] = replies[i] ?? [];
          if (error) reject(error);
          else resolve(reply);
        });
      } catch (error) {
        for (const { reject } of [...batch, ...this.#queue.splice(0)]) reject(error);
        if (this.isLagging) await sleep(probePauseMs);
      }
    }
    this.#isBusy = false;
  }

  async #sendAndWait(batch: readonly ScriptCall[]): Promise<[error: Error | null, reply: unknown][]> {
    const { replicas, name } = this.#target;
    const pipeline = masterOf(this.client, this.#prefix).pipeline();
    for (const { method, command, args } of batch) pipeline[method](command, args);
    pipeline.call("eval", [barrierLua, ...keysOf(this.#prefix)]).wait(replicas, replicaWaitMs);
    const replies = (await pipeline.exec()) ?? [];
    const [[barrierError] = [], [waitError, count] = []] = replies.slice(batch.length);
    if (barrierError ?? waitError) throw barrierError ?? waitError;

    const wasLagging = this.isLagging;
    this.isLagging = Number(count) < replicas;
    if (this.isLagging && !wasLagging) this.#log.warn(this.#tooFewReplicas().message);
    if (wasLagging && !this.isLagging) this.#log.info(`${name} has its replicas again`);
    if (this.isLagging) throw this.#tooFewReplicas();
    return replies;
  }

  #tooFewReplicas(): MusterError {
    const { name, replicas } = this.#target;
    return new MusterError(
      "UNAVAILABLE",
      `${name} has fewer than ${replicas} replicas that keep up; see --redis-replicas`,
    );
  }
}
