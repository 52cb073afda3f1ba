// biome-ignore-all lint/suspicious/noControlCharactersInRegex: finding them is the point

/**
 * A control string such as OSC or DCS, a CSI sequence, any other escape, or one control character. A control string that
 * is never ended must not hide all that follows.
 */
const sequence =
  /\x1b[\]PX^_k][^\x07\x18\x1a\x1b\x9c]{0,4096}(?:\x07|\x1b\\)?|\x1b\[[0-?]*[ -/]*[@-~]?|\x1b[ -/]*[0-~]?|[\x00-\x07\x0e-\x1f\x7f-\x9f]/g;

/** The end of a text, if that is a sequence which the next text may finish. */
const unfinished = /\x1b(?:[\]PX^_k][^\x07\x18\x1a\x1b\x9c]{0,4096}\x1b?|\[[0-?]*[ -/]*|[ -/]*)$/;
const maxUnfinishedLength = 4100;

/** What moves the cursor, erases, scrolls, sets colours or character sets, or switches screens. */
const drawing =
  /^(?:\x1b(?:\[[\d;:]*[@-MPSTXZ`bdfmr]|\[\?(?:7|25|47|104[79])[hl]|\[4[hl]|[78DEM]|[()][0B])|[\x0e\x0f])$/;

/**
 * Keeps only the escapes that draw. Whoever had a shell chose every byte of its recording, and must not be able to set the
 * clipboard or the title of someone who replays it, or make their terminal type an answer.
 */
export class DrawingFilter {
  #held = "";

  filter(output: string): string {
    const text = this.#held + output;
    const rest = unfinished.exec(text)?.[0] ?? "";
    this.#held = rest.length > maxUnfinishedLength ? "" : rest;
    return text.slice(0, text.length - rest.length).replace(sequence, (found) => (drawing.test(found) ? found : ""));
  }
}
