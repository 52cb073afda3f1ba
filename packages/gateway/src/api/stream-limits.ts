import { limits, MusterError } from "@muster/protocol";
import { type Caller, describeCaller } from "@muster/runtime";

/** Counts the streams that are open over HTTP. All sessions of one person or token count together. */
export class StreamLimits {
  readonly #byUid = new Map<string, number>();
  #total = 0;

  /** Counts one more until `closed` aborts, or throws. */
  admit(caller: Caller, closed: AbortSignal): void {
    closed.throwIfAborted();
    const uid = caller.kind === "token" ? caller.uid : "";
    if ((this.#byUid.get(uid) ?? 0) >= limits.webStreamsPerCaller) {
      throw tooMany(`the ${describeCaller(caller)}`, limits.webStreamsPerCaller);
    }
    if (this.#total >= limits.webStreams) throw tooMany("this publisher", limits.webStreams);
    this.#add(uid, 1);
    closed.addEventListener("abort", () => this.#add(uid, -1));
  }

  #add(uid: string, change: number): void {
    const count = (this.#byUid.get(uid) ?? 0) + change;
    if (count === 0) this.#byUid.delete(uid);
    else this.#byUid.set(uid, count);
    this.#total += change;
  }
}

function tooMany(who: string, limit: number): MusterError {
  return new MusterError("RESOURCE_EXHAUSTED", `${who} has ${limit} streams open over HTTP, which is the limit`);
}
