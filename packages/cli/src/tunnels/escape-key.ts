const [tilde, dot, carriageReturn, newline] = Buffer.from("~.\r\n");

/** Finds `~.` at the start of a line of what is typed, as ssh does. There, `~~` stands for one `~`. */
export class EscapeKey {
  #state: "line start" | "after tilde" | "mid-line" = "line start";

  /** Returns what to send, and whether the user then asked to leave. */
  scan(typed: Buffer): { data: Buffer; leaves: boolean } {
    const kept: number[] = [];
    for (const byte of typed) {
      if (this.#state === "line start" && byte === tilde) {
        this.#state = "after tilde";
        continue;
      }
      if (this.#state === "after tilde" && byte === dot) return { data: Buffer.from(kept), leaves: true };
      if (this.#state === "after tilde" && byte !== tilde) kept.push(tilde as number);
      kept.push(byte);
      this.#state = byte === carriageReturn || byte === newline ? "line start" : "mid-line";
    }
    return { data: Buffer.from(kept), leaves: false };
  }
}
