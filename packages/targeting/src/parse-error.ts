/** A mistake at `index` of the text being read. The parser turns it into a sentence with a position. */
export class ParseError extends Error {
  readonly index: number;
  readonly hint: string | undefined;

  constructor(message: string, index: number, hint?: string) {
    super(message);
    this.index = index;
    this.hint = hint;
  }

  /** The same mistake, with its index counted in an outer text in which this text starts at `offset`. */
  shifted(offset: number): ParseError {
    return new ParseError(this.message, this.index + offset, this.hint);
  }
}

const excerptLength = 40;

/** Quotes the start of `text`, on one line and with nothing that a terminal would act on. */
export function excerpt(text: string, maxLength = excerptLength): string {
  const shown = text.slice(0, maxLength).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, "\ufffd");
  return `"${shown}${text.length > maxLength ? "..." : ""}"`;
}
