import { StringDecoder } from "node:string_decoder";

/** A line that never ends is given out in pieces of about this length. */
const longestLine = 64 * 1024;

/** Holds the unfinished last line of each of several streams. */
export class LineBuffer {
  readonly #unfinished = new Map<string, { readonly decoder: StringDecoder; text: string }>();

  get streams(): Iterable<string> {
    return this.#unfinished.keys();
  }

  /** Returns the lines that `data` completes. */
  add(stream: string, data: Buffer): string {
    const rest = this.#unfinished.get(stream) ?? { decoder: new StringDecoder(), text: "" };
    const text = rest.text + rest.decoder.write(data);
    const end = text.lastIndexOf("\n") + 1 || (text.length > longestLine ? text.length : 0);
    rest.text = text.slice(end);
    this.#unfinished.set(stream, rest);
    return text.slice(0, end);
  }

  /** Returns what is left of a stream, and forgets the stream. */
  finish(stream: string): string {
    const rest = this.#unfinished.get(stream);
    this.#unfinished.delete(stream);
    return rest ? rest.text + rest.decoder.end() : "";
  }
}
