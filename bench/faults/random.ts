import { createHash } from "node:crypto";

/**
 * Random choices that a seed decides. Each name has its own sequence, so that one consumer's timing cannot affect
 * another.
 */
export class Random {
  readonly #key: string;
  #drawn = 0;

  constructor(seed: number, name: string) {
    this.#key = `${seed}/${name}`;
  }

  /** Both ends are included. */
  between(low: number, high: number): number {
    const bits = createHash("sha256")
      .update(`${this.#key}/${this.#drawn++}`)
      .digest()
      .readUInt32BE();
    return low + (bits % (high - low + 1));
  }

  oneIn(count: number): boolean {
    return this.between(1, count) === 1;
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.between(0, left.length - 1), 1));
  }
}
