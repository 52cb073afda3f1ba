import type { Json } from "@muster/base";
import {
  checkFactKeys,
  checkTargetLength,
  failAsTooOld,
  fromValue,
  invalid,
  type ListMembersResponse,
  type OptionNames,
} from "@muster/protocol";
import type { Connection } from "./connection.ts";
import { checkText } from "./fields.ts";
import { type Member, toMember } from "./members.ts";
import { listPages } from "./paging.ts";
import { type Selected, type StrictOption, toSelected } from "./selection.ts";

export interface CountOptions extends StrictOption {
  /** Only the members that are not online, and the contexts whose last opening failed. */
  readonly offline?: boolean | undefined;
}

export interface MemberOptions extends CountOptions {
  /** Get only these facts, such as `disks:/:used_percent`. Each member's `facts` then has these very keys. */
  readonly facts?: readonly string[] | undefined;
  /** The most members to get. Default: all. */
  readonly limit?: number | undefined;
  /** The `next` of an earlier answer. */
  readonly page?: string | undefined;
}

export const countOptions: OptionNames<CountOptions> = { offline: true, strict: true };
export const memberOptions: OptionNames<MemberOptions> = { ...countOptions, facts: true, limit: true, page: true };

export interface MemberList extends Selected {
  readonly members: Member[];
  /** Set if `limit` left some members out. */
  readonly next?: string;
}

export interface FactCount {
  /** `null` stands for the members that have no value. A list counts once for each different element. */
  readonly value: Json;
  readonly count: number;
}

export interface FactCounts extends Selected {
  /** The most common value first. */
  readonly counts: FactCount[];
}

export async function listMembers(connection: Connection, target: string, options: MemberOptions): Promise<MemberList> {
  const { offline, strict, facts, limit, page = "" } = options;
  checkQuery(target, options);
  checkText("the page", page);
  if (facts !== undefined) checkFacts(facts);

  const request = { target, offline, strict, facts: facts && [...facts] };
  let first: ListMembersResponse | undefined;
  const { items, ...rest } = await listPages(
    connection,
    { limit, page },
    Number.POSITIVE_INFINITY,
    async (paging, call) => {
      const response = await connection.context.ListMembers({ ...request, ...paging }, call);
      first ??= response;
      return { items: response.members.map(toMember), nextPageToken: response.nextPageToken };
    },
  );
  return { members: items, ...toSelected(first), ...rest };
}

export async function countMembers(
  connection: Connection,
  target: string,
  fact: string,
  options: CountOptions,
): Promise<FactCounts> {
  checkQuery(target, options);
  checkFacts([fact]);
  const pages = await connection
    .allPages((pageToken, call) => connection.context.CountMembers({ ...options, target, fact, pageToken }, call))
    .catch(failAsTooOld("counts by a fact"));
  const counts = pages.flatMap(({ counts }) =>
    counts.map(({ value, count }) => ({ value: value && fromValue(value), count })),
  );
  return { counts: counts.sort((a, b) => b.count - a.count), ...toSelected(pages[0]) };
}

function checkQuery(target: string, { offline, strict }: CountOptions): void {
  // On the wire an empty target means everyone. Here it is more likely a variable that was not set.
  if (target === "") throw invalid("the target is empty");
  checkTargetLength(target);
  for (const [option, value] of Object.entries({ offline, strict })) {
    if (value !== undefined && typeof value !== "boolean") throw invalid(`${option} must be true or false`);
  }
}

function checkFacts(keys: readonly string[]): void {
  // On the wire an empty list means all facts.
  if (!Array.isArray(keys) || keys.length === 0) throw invalid("facts must be a list of one key or more");
  for (const key of keys) checkText("a fact's key", key);
  checkFactKeys(keys);
}
