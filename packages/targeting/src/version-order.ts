/**
 * Compares two texts as dpkg compares versions: runs of digits by their value, and what lies between them by character.
 * So 6.9 < 6.10, 6.1 < 6.1.0 and 1.0~rc1 < 1.0. Returns a negative number, 0 or a positive number. Takes linear time.
 */
export function compareVersions(a: string, b: string): number {
  const [left, right] = [partsOf(a), partsOf(b)];
  for (let i = 0; i < Math.max(left.length, right.length); i++) {
    const compare = i % 2 === 0 ? compareWords : compareDigits;
    const order = compare(left[i] ?? "", right[i] ?? "");
    if (order !== 0) return order;
  }
  return 0;
}

/** The runs of digits have the odd indexes. */
function partsOf(text: string): string[] {
  return text.toLowerCase().split(/(\d+)/);
}

function compareWords(a: string, b: string): number {
  for (let i = 0; i < Math.max(a.length, b.length); i++) {
    const order = rankOf(a[i]) - rankOf(b[i]);
    if (order !== 0) return order;
  }
  return 0;
}

/** A tilde comes before the end of the word, then letters, and then all else. */
function rankOf(character: string | undefined): number {
  if (character === undefined) return 0;
  if (character === "~") return -1;
  return character.charCodeAt(0) + (character >= "a" && character <= "z" ? 0 : 256);
}

/** Works on the text, since a run of digits may be too long for a number. */
function compareDigits(a: string, b: string): number {
  const [left, right] = [a.replace(/^0+/, ""), b.replace(/^0+/, "")];
  return left.length - right.length || (left < right ? -1 : Number(left > right));
}
