import { quote } from "@muster/base";
import { limits, MusterError, type RunbookFile, type RunbookInit } from "@muster/protocol";
import { Blobs, type PageRequest, type RedisConnection, Script } from "@muster/runtime";
import { listRecords } from "../list-records.ts";
import getLua from "../lua/get-runbook.lua";
import putLua from "../lua/put-runbook.lua";
import removeLua from "../lua/remove-runbook.lua";

/** What listings show of a runbook, so that they need not parse it. */
export type RunbookRecord = RunbookInit & { readonly name: string; readonly version: number };

export interface StoredRunbook {
  readonly record: RunbookRecord;
  readonly source: string;
  readonly files: readonly RunbookFile[];
}

type Text = string | null;

const get = new Script<{ name: string }, [version: number, record: Text, source: Text, files: Text]>(
  getLua,
).unreplicated();
const put = new Script<{ name: string; version: number; hold: string | undefined; limit: number }, number>(
  putLua,
).newWork();
const remove = new Script<{ name: string }, number>(removeLua);

export function noSuchRunbook(name: string): MusterError {
  return new MusterError("NOT_FOUND", `there is no runbook ${quote(name)}: see \`muster runbook list\``);
}

/** The latest version of each runbook. An execution has a copy of its own. */
export class RunbookStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  async get(name: string): Promise<StoredRunbook> {
    const [, record, source, files] = await this.#redis.run(get, { name });
    if (!record || !source || !files) throw noSuchRunbook(name);
    return { record: JSON.parse(record), source, files: JSON.parse(files) };
  }

  /** Gives it the name's next version. */
  async add(
    given: Omit<RunbookRecord, "version">,
    { source, files }: Omit<StoredRunbook, "record">,
    hold: string | undefined,
  ): Promise<RunbookRecord> {
    const { name } = given;
    for (;;) {
      const [last] = await this.#redis.run(get, { name });
      const record = { ...given, version: last + 1 };
      const blobs = new Blobs();
      for (const value of [JSON.stringify(record), source, JSON.stringify(files)]) blobs.add(value);
      if (await this.#redis.run(put, { name, version: record.version, hold, limit: limits.runbooks }, blobs))
        return record;
    }
  }

  list(request: PageRequest): Promise<{ records: RunbookRecord[]; nextPageToken: string }> {
    return listRecords(this.#redis, "runbook", request);
  }

  async remove(name: string): Promise<void> {
    if (!(await this.#redis.run(remove, { name }))) throw noSuchRunbook(name);
  }
}
