import { widenHeapFor } from "@muster/base";
import type { TunnelFrame } from "@muster/protocol";
import { endOffsetOf, payloadOf } from "@muster/tunnel";

/**
 * One direction of a tunnel, as it passes through its home. The sender hears no acknowledgement of bytes that have not
 * passed. Otherwise a receiver that acknowledged without reading could make the sender buffer without bound.
 */
export class Flow {
  #knownBytes: number;
  /** This home's first frame, and those that followed it with no gap. */
  #run: { readonly from: number; to: number } | undefined;
  readonly #sendAck: (ack: number) => void;
  readonly #limit: (ack: number) => number;
  #passedBytes = 0;
  #consumedBytes = 0;
  #acknowledgedBytes = 0;

  /** `limit` lowers an acknowledgement, if the sender must keep its bytes for some other reason. */
  constructor(bytes: number, sendAck: (ack: number) => void, limit = (ack: number) => ack) {
    this.#knownBytes = bytes;
    this.#sendAck = sendAck;
    this.#limit = limit;
  }

  /**
   * How many bytes have been sent, through this home and those before it. The agent refuses a frame that skips ahead, so
   * such a frame does not count.
   */
  get bytes(): number {
    const run = this.#run;
    return run && run.from <= this.#knownBytes ? Math.max(this.#knownBytes, run.to) : this.#knownBytes;
  }

  /** Takes the agent's word for how far the flow has got. A home that died may not have reported its last bytes. */
  reached(bytes: number): void {
    this.#knownBytes = Math.max(this.#knownBytes, bytes);
  }

  async pass(frame: TunnelFrame, write: (frame: TunnelFrame) => Promise<void>): Promise<void> {
    const payload = payloadOf(frame);
    if (payload) widenHeapFor(payload);
    const endOffset = payload ? endOffsetOf(frame) : 0;
    if (payload) this.#run ??= { from: frame.offset, to: endOffset };
    if (this.#run && frame.offset <= this.#run.to) this.#run.to = Math.max(this.#run.to, endOffset);
    await write(frame);
    this.#passedBytes = Math.max(this.#passedBytes, endOffset);
    this.acknowledge();
  }

  /** Takes the receiver's acknowledgement, if there is a new one, and passes on as much as the sender may hear. */
  acknowledge(consumedBytes = 0): void {
    this.#consumedBytes = Math.max(this.#consumedBytes, consumedBytes);
    const ack = this.#limit(Math.min(this.#consumedBytes, this.#passedBytes));
    if (ack <= this.#acknowledgedBytes) return;
    this.#acknowledgedBytes = ack;
    this.#sendAck(ack);
  }
}
