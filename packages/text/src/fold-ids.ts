let collator: Intl.Collator | undefined;

/** Puts web-2 before web-10. */
export function byNaturalOrder(a: string, b: string): number {
  // Making one takes 10 ms, which most commands need not spend.
  collator ??= new Intl.Collator("en", { numeric: true });
  return collator.compare(a, b);
}

/** Writes ids briefly and without loss: `web-01` to `web-40` and `web-42` become `web-[01-40,42]`. */
export function foldIds(ids: readonly string[]): string {
  const sorted = ids.toSorted(byNaturalOrder);
  // Fold on the last number, unless one before it gives a shorter answer, as in `web-01.dc1`.
  const attempts = [1, 2, 3].map((fromEnd) => foldOnNumber(sorted, fromEnd));
  return attempts.reduce((best, attempt) => (attempt.length < best.length ? attempt : best));
}

function foldOnNumber(ids: readonly string[], fromEnd: number): string {
  const families = new Map<string, string[]>();
  for (const id of ids) {
    const number = [...id.matchAll(/\d{1,15}/g)].at(-fromEnd);
    const shape = number ? `${id.slice(0, number.index)}\0${id.slice(number.index + number[0].length)}` : id;
    if (!families.has(shape)) families.set(shape, []);
    families.get(shape)?.push(number?.[0] ?? "");
  }
  return [...families]
    .map(([shape, numbers]) => shape.replace("\0", numbers.length === 1 ? numbers.join() : `[${rangesOf(numbers)}]`))
    .join(", ");
}

/** A range's numbers are padded to the width of its first. */
function rangesOf(numbers: readonly string[]): string {
  const ranges: { first: string; last: string }[] = [];
  for (const number of numbers) {
    const open = ranges.at(-1);
    if (open && String(Number(open.last) + 1).padStart(open.first.length, "0") === number) open.last = number;
    else ranges.push({ first: number, last: number });
  }
  return ranges.map(({ first, last }) => (first === last ? first : `${first}-${last}`)).join(",");
}
