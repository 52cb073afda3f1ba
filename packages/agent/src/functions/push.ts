import { dirname } from "node:path";
import { excerpt, type JsonObject, quote } from "@muster/base";
import { invalid, limits } from "@muster/protocol";
import {
  type Attributes,
  type Change,
  checkMayDeleteIn,
  exclusionsOf,
  type Location,
  pathOf,
  under,
  unpack,
} from "@muster/transfer";
import type { Host } from "../host/host.ts";
import { invalidArguments } from "../run-failure.ts";
import { inPlaceParameter } from "./file.ts";
import { defineFunction } from "./function.ts";

/** With the diffs, the list must fit in a run's value. */
const maxListedBytes = 512 * 1024;

export const pushFunction = defineFunction({
  name: "file.push",
  summary: "Puts an uploaded file or folder in place, fetching only what differs. `muster push` calls it.",
  honoursCheck: true,
  parameters: {
    path: { type: "text", required: true, help: "What is to become the copy." },
    manifest: { type: "sha256", named: true, required: true, help: "The uploaded list of files." },
    mode: { type: "mode", named: true, help: "Set this mode on every file." },
    owner: { type: "text", named: true, help: "Set this USER, USER:GROUP or :GROUP on everything." },
    preserve: { type: "boolean", named: true, help: "Give everything its source's mode and numeric owner." },
    parents: { type: "boolean", named: true, help: "Make missing folders above it." },
    in_place: inPlaceParameter,
    diff: { type: "boolean", named: true, help: "Return diffs, as the job's --diff does." },
    delete: { type: "boolean", named: true, help: "Delete what the folder has and the list of files does not." },
    exclude: { type: "words", named: true, help: "Globs of what to neither write nor delete." },
  },
  async run(args, { host, fileClient, check, diff: jobDiff, agentDir }) {
    const diff = jobDiff || args.diff;
    const { path, manifest, mode, owner, preserve, parents, in_place: inPlace, delete: deletes } = args;
    const isExcluded = exclusionsOf(args.exclude);
    const attributes = { mode, ...(owner === undefined ? {} : await ownerOf(host, owner)) };
    if (parents && !check) await host.makeFolder(dirname(path), { parents });
    const hasParent = !(check || deletes) || (await host.stat(dirname(path)))?.type === "directory";
    if (!hasParent && !parents) throw invalid(`cannot write ${path}: there is no folder ${dirname(path)}`);

    const pinned = deletes && hasParent ? await pinnedDestination(host, path) : undefined;
    const changes: Change[] = [];
    const unpacked = await unpack(host, pinned ?? path, manifest, fileClient(), {
      attributes,
      preserve,
      inPlace,
      check,
      diffsUnder: diff ? path : undefined,
      isExcluded,
      deletion: deletes ? { keep: agentDir && (await host.realPath(agentDir).catch(() => agentDir)) } : undefined,
      onChange: (change) => changes.push(change),
    });
    return { value: { ...unpacked, path, ...((check || diff || deletes) && listOf(changes, path)) } };
  },
});

/**
 * Follows the links on the way to the destination once. No later step follows any, so the folder that is checked here is
 * the one in which files are deleted.
 */
async function pinnedDestination(host: Host, path: string): Promise<Location> {
  const real = await host.realPath(path);
  checkMayDeleteIn(real, await host.realPath("~").catch(() => undefined));
  return under("/", real.slice(1));
}

/** Deletions come first, so that they are the last to be left out. */
function listOf(changes: readonly Change[], root: string): JsonObject {
  const rank = ({ action, path }: Change): string => `${action === "delete" ? 0 : 1}${path}`;
  const sorted = changes.toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1));
  const listed: JsonObject[] = [];
  let bytes = 0;
  for (const { action, path, isFolder } of sorted.slice(0, limits.listedChanges)) {
    const line = { action, path: excerpt(pathOf(under(root, path)).replace(/\/*$/, isFolder ? "/" : ""), 1000) };
    bytes += Buffer.byteLength(JSON.stringify(line));
    if (bytes > maxListedBytes) break;
    listed.push(line);
  }
  return { changes: listed, ...(listed.length < changes.length && { unlisted: changes.length - listed.length }) };
}

async function ownerOf(host: Host, owner: string): Promise<Attributes> {
  const [user, group, extra] = owner.split(":");
  if (extra !== undefined || !(user || group))
    throw invalidArguments(`${quote(owner)} is not USER, USER:GROUP or :GROUP`);
  const idOf = async (kind: "user" | "group", name = ""): Promise<number | undefined> =>
    name === "" ? undefined : /^\d{1,9}$/.test(name) ? Number(name) : host.idOf(kind, name);
  return { uid: await idOf("user", user), gid: await idOf("group", group) };
}
