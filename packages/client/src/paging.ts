import { invalid, limits } from "@muster/protocol";
import type { CallOptions } from "@muster/transport";
import type { Connection } from "./connection.ts";

export interface PageOptions {
  /** How many to list. Default: 50. */
  readonly limit?: number | undefined;
  /** The `next` of the listing before. */
  readonly page?: string | undefined;
}

/** Asks for pages until there are `limit` items, since the mesh may answer with a short page or an empty one. */
export async function listPages<Item>(
  connection: Connection,
  { limit, page = "" }: PageOptions,
  defaultLimit: number,
  list: (
    paging: { pageToken: string; pageSize: number },
    call: CallOptions,
  ) => Promise<{ items: Item[]; nextPageToken: string }>,
): Promise<{ items: Item[]; next?: string }> {
  if (limit !== undefined && (!Number.isInteger(limit) || limit < 1))
    throw invalid("the limit must be a whole number, at least 1");
  const wanted = limit ?? defaultLimit;
  const items: Item[] = [];
  let pageToken = page;
  do {
    const paging = { pageToken, pageSize: Math.min(wanted - items.length, limits.pageSize) };
    const response = await connection.repeat((call) => list(paging, call));
    items.push(...response.items);
    pageToken = response.nextPageToken;
  } while (pageToken !== "" && items.length < wanted);
  return pageToken === "" ? { items } : { items, next: pageToken };
}
