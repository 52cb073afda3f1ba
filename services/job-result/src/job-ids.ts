import { quote } from "@muster/base";
import { invalid, isJobId, MusterError } from "@muster/protocol";
import type { Call } from "@muster/runtime";
import type { Dependencies } from "./dependencies.ts";
import { JobVisibility, noSuchJob } from "./visibility.ts";

/** A prefix that this many jobs have is too short, however few of them the caller may see. */
const maxCandidates = 100;
const maxNamed = 5;

/** The whole id that a request means. A prefix must be unique among the jobs that the caller may see. */
export async function resolveJobId(given: string, call: Call, deps: Dependencies): Promise<string> {
  if (isJobId(given)) return given;
  if (!/^[0-9a-f]{1,19}$/.test(given)) {
    const form = "an id is 20 hex digits, of which the first few will do";
    throw new MusterError("NOT_FOUND", `there is no job ${quote(given)}: ${form}`);
  }
  await deps.upgrade.finish("an id that is cut short", call.signal);
  const candidates = await deps.index.read(await deps.index.idsWithPrefix(given, maxCandidates));
  const views = await new JobVisibility(call, deps).views(candidates.map(({ job }) => job));
  const ids = views.flatMap((job) => job?.id ?? []);
  if (ids.length > 1 || candidates.length === maxCandidates) {
    const examples = ids.length > 0 ? `, such as ${ids.slice(0, maxNamed).join(", ")}` : "";
    throw invalid(`several jobs have an id that begins with ${given}${examples}: give more digits`);
  }
  if (ids[0] === undefined) throw noSuchJob(given);
  return ids[0];
}
