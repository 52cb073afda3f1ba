/** A longer line counts as several, so that any line fits in a page and on a screen. */
const maxLineBytes = 1024;
/** Where every line begins would take four times the size of the output at worst, so only these are kept. */
const linesPerMark = 256;
const newline = 10;

/** One stream of one run, which can be read by lines and searched while it grows. */
export class OutputLines {
  bytes = 0;
  #buffer = Buffer.alloc(0);
  /** The offsets of the lines 0, 256, 512 and so on. */
  readonly #marks = [0];
  #endedLines = 0;
  #openLineStart = 0;

  get lines(): number {
    return this.#endedLines + Number(this.#openLineStart < this.bytes);
  }

  get heldBytes(): number {
    return this.#buffer.length;
  }

  append(data: Buffer): void {
    if (this.bytes + data.length > this.#buffer.length) {
      this.#buffer = Buffer.concat([this.#buffer], 2 ** Math.ceil(Math.log2(this.bytes + data.length)));
    }
    this.bytes += data.copy(this.#buffer, this.bytes);
    for (let end = this.#endOf(this.#openLineStart); end !== undefined; end = this.#endOf(end)) {
      this.#openLineStart = end;
      if (++this.#endedLines % linesPerMark === 0) this.#marks.push(end);
    }
  }

  read(first: number, count: number): string[] {
    const lines: string[] = [];
    for (let start = this.#startOf(first); start < this.bytes && lines.length < count; ) {
      const end = this.#endOf(start) ?? this.bytes;
      lines.push(this.#buffer.toString("utf8", start, end).replace(/\r?\n$/, ""));
      start = end;
    }
    return lines;
  }

  /** The numbers of the first `count` lines, from `first` on, in which the text begins. */
  search(text: string, first: number, count: number): number[] {
    const [haystack, needle] = [foldCase(this.#buffer.subarray(0, this.bytes)), foldCase(Buffer.from(text))];
    const found: number[] = [];
    for (let line = first, start = this.#startOf(first); found.length < count; line++) {
      const at = haystack.indexOf(needle, start);
      if (at === -1) break;
      for (start = this.#endOf(start) ?? this.bytes; start <= at; start = this.#endOf(start) ?? this.bytes) line++;
      found.push(line);
    }
    return found;
  }

  #startOf(line: number): number {
    let start = this.#marks[Math.floor(line / linesPerMark)] ?? this.bytes;
    for (let left = line % linesPerMark; left > 0; left--) start = this.#endOf(start) ?? this.bytes;
    return start;
  }

  /** Where the next line begins. Undefined if this one may still grow. */
  #endOf(start: number): number | undefined {
    const buffer = this.#buffer;
    const limit = start + maxLineBytes;
    for (let i = start; i <= limit && i < this.bytes; i++) if (buffer[i] === newline) return i + 1;
    if (limit >= this.bytes) return undefined;
    // The cut goes before a character, and not inside one.
    let cut = limit;
    while (cut > limit - 3 && ((buffer[cut] ?? 0) & 0xc0) === 0x80) cut--;
    return cut;
  }
}

/** A copy with ASCII letters in lower case. Every byte keeps its offset. */
function foldCase(bytes: Buffer): Buffer {
  const folded = Buffer.from(bytes);
  for (let i = 0; i < folded.length; i++) {
    const byte = folded[i] ?? 0;
    if (byte >= 65 && byte <= 90) folded[i] = byte + 32;
  }
  return folded;
}
