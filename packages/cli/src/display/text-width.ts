import { eastAsianWidth } from "get-east-asian-width";

const printableAscii = /^[ -~]*$/;

/** Made on first use: it loads Unicode's tables, which most commands never need. */
let segmenter: Intl.Segmenter | undefined;

/** How many of a terminal's columns one line of text takes. */
export function widthOf(text: string): number {
  if (printableAscii.test(text)) return text.length;
  let width = 0;
  for (const grapheme of graphemesOf(text)) width += graphemeWidth(grapheme);
  return width;
}

/** The text if it fits in `width` columns, and otherwise its start and an ellipsis. No character is split. */
export function cutToWidth(text: string, width: number): string {
  if (printableAscii.test(text)) return text.length <= width ? text : `${text.slice(0, width - 1)}…`;
  let used = 0;
  let start = "";
  for (const grapheme of graphemesOf(text)) {
    used += graphemeWidth(grapheme);
    if (used > width) return `${start}…`;
    if (used < width) start += grapheme;
  }
  return text;
}

function* graphemesOf(text: string): Generator<string> {
  segmenter ??= new Intl.Segmenter();
  // Iterating over a text takes time that grows with the square of its length, and a member's text can be long.
  for (const [piece] of text.matchAll(/.{1,1000}/gsu))
    for (const { segment } of segmenter.segment(piece)) yield segment;
}

function graphemeWidth(grapheme: string): number {
  if (/^\p{Emoji_Presentation}|^\p{Emoji}\ufe0f/u.test(grapheme)) return 2;
  let width = 0;
  // Accents, invisible characters, and the vowels and finals of a Hangul syllable take no room of their own.
  for (const character of grapheme.replace(/\p{Mn}|\p{Me}|\p{Cf}|[\u1160-\u11ff]/gu, "")) {
    width += eastAsianWidth(character.codePointAt(0) ?? 0);
  }
  return width;
}
