import type { Result } from "@muster/client";
import { hasCode } from "@muster/protocol";
import type { MemberJobs } from "./member-jobs.ts";

/** After this a member is asked again, as it may have been upgraded. */
const rememberedMs = 60_000;

/** Whether the run failed before it started, so that the task can safely be tried another way. */
const failedUnstarted = ({ status, startedAt }: Result): boolean => status === "failed" && !startedAt;

/**
 * An agent of the first release has no `playbook.reset` or `playbook.put`, and no parameter for a login or a key.
 * It refuses them all before it starts, and is then asked in the way that it knows.
 */
export class OlderAgents {
  readonly #known = new Map<string, { readonly isOlder: boolean; readonly since: number }>();

  async either(job: MemberJobs, today: () => Promise<Result>, older: () => Promise<Result>): Promise<Result> {
    if (this.#recall(job.member)) return older();
    const result = await today().catch(unlessOutOfScope);
    // A token may be limited to the functions that the first release had.
    if (result === undefined) return older();
    return failedUnstarted(result) && (await this.#isOlder(job)) ? older() : result;
  }

  #recall(member: string): boolean | undefined {
    const known = this.#known.get(member);
    return known && performance.now() - known.since < rememberedMs ? known.isOlder : undefined;
  }

  async #isOlder(job: MemberJobs): Promise<boolean> {
    const recalled = this.#recall(job.member);
    if (recalled !== undefined) return recalled;
    const result = await job.run("playbook.reset", {}).catch(unlessOutOfScope);
    const isOlder = result?.status !== "succeeded";
    this.#known.set(job.member, { isOlder, since: performance.now() });
    return isOlder;
  }
}

function unlessOutOfScope(error: unknown): undefined {
  if (!hasCode(error, "PERMISSION_DENIED")) throw error;
}
