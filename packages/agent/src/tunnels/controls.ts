import type { TerminalSize, TunnelSignal } from "@muster/protocol";
import type { Destination } from "./destination.ts";

const intervalMs = 50;

/**
 * Passes on sizes and signals. No window bounds them, and a signal costs a walk through /proc. So after the first, only
 * the latest size and one of each signal wait for the next turn.
 */
export class Controls {
  readonly #destination: Pick<Destination, "resize" | "signal">;
  readonly #signals = new Set<TunnelSignal>();
  #size: TerminalSize | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(destination: Pick<Destination, "resize" | "signal">) {
    this.#destination = destination;
  }

  resize(size: TerminalSize): void {
    this.#size = size;
    if (!this.#timer) this.#flush();
  }

  signal(signal: TunnelSignal): void {
    this.#signals.add(signal);
    if (!this.#timer) this.#flush();
  }

  #flush(): void {
    const hasWork = this.#size !== undefined || this.#signals.size > 0;
    this.#timer = hasWork ? setTimeout(() => this.#flush(), intervalMs).unref() : undefined;
    if (this.#size) this.#destination.resize?.(this.#size);
    for (const signal of this.#signals) this.#destination.signal?.(signal);
    this.#size = undefined;
    this.#signals.clear();
  }
}
