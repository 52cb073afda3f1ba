import type { Dependencies } from "../dependencies.ts";
import { actingFor } from "../peers.ts";
import type { Driver } from "../work/worker.ts";
import { ScheduleDraft } from "./schedule-draft.ts";
import { ownerKeyOf } from "./schedule-store.ts";
import { writeSchedule } from "./write.ts";

/** Each slot checks its owner too. This is so that people hear of it before a slot is lost. */
const recheckMs = 5000;

/** Pauses the schedules of a token or a person whose access has ended. */
export function ownerDriver(deps: Dependencies): Driver {
  const { schedules, peers, clock, log } = deps;
  return {
    concurrency: 16,
    async drive(owner, { signal }) {
      for (;;) {
        const name = await schedules.findOwned(owner);
        if (name === undefined) return undefined;
        const stored = await schedules.get(name);
        if (!stored || ownerKeyOf(stored.record) !== owner) return clock.now;
        const { valid } = await peers.owners.CheckOwner({}, actingFor({ caller: stored.record.owner, signal }));
        if (valid) return clock.now + recheckMs;
        const draft = new ScheduleDraft(stored.record, clock.wall);
        draft.orphan();
        if (await writeSchedule(deps, stored.revision, draft)) {
          log.warn(
            { schedule: name, token: stored.record.owner.name },
            "paused a schedule whose owner's access has ended",
          );
        }
      }
    },
  };
}
