import { limits } from "@muster/protocol";

export interface PageRequest {
  readonly pageSize: number;
  readonly pageToken: string;
  readonly skip?: number;
}

/** Keeps a page well inside the 4 MiB that most gRPC clients accept, though a Struct can be five times its JSON. */
const pageBytes = 512 * 1024;

/** One page of `items`, which are sorted by key. The token is the last key, so changes between pages do no harm. */
export function pageOf<Item>(
  items: readonly Item[],
  { pageSize, pageToken, skip }: PageRequest,
  keyOf: (item: Item) => string,
  bytesOf: (item: Item) => number = (item) => JSON.stringify(item).length,
): { page: Item[]; nextPageToken: string } {
  const rest = items.filter((item) => keyOf(item) > pageToken).slice(skip);
  const page: Item[] = [];
  let bytes = 0;
  for (const item of rest.slice(0, Math.min(pageSize || limits.pageSize, limits.pageSize))) {
    bytes += bytesOf(item);
    if (bytes > pageBytes && page.length > 0) break;
    page.push(item);
  }
  const last = page.at(-1);
  return { page, nextPageToken: last !== undefined && page.length < rest.length ? keyOf(last) : "" };
}

/** Orders by a key's code units, which is what `pageOf` compares. */
export function byKey<Item>(keyOf: (item: Item) => string): (a: Item, b: Item) => number {
  return (a, b) => (keyOf(a) < keyOf(b) ? -1 : Number(keyOf(a) > keyOf(b)));
}
