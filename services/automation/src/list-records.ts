import { limits } from "@muster/protocol";
import { type PageRequest, type RedisConnection, Script } from "@muster/runtime";
import listLua from "./lua/list-records.lua";

type Kind = "runbook" | "schedule";

const list = new Script<{ kind: Kind; prefix: string; after: string; count: number }, [string[], more: number]>(
  listLua,
).unreplicated();

/** For the stores of runbooks and schedules: a page of records, by name. */
export async function listRecords<Item extends { readonly name: string }>(
  redis: RedisConnection,
  kind: Kind,
  { pageSize, pageToken, prefix = "" }: PageRequest & { readonly prefix?: string },
): Promise<{ records: Item[]; nextPageToken: string }> {
  const count = Math.min(pageSize || limits.pageSize, limits.pageSize);
  const [texts, more] = await redis.run(list, { kind, prefix, after: pageToken, count });
  const records = texts.map((text): Item => JSON.parse(text));
  return { records, nextPageToken: (more === 1 && records.at(-1)?.name) || "" };
}
