import { hasCode } from "@muster/protocol";
import type { Dependencies } from "../dependencies.ts";
import { actingFor, ownCaller } from "../peers.ts";
import type { Driver } from "../work/worker.ts";
import { newMessageId } from "./events.ts";

/** A digest becomes a message once nothing has been added for this long, and after a minute at the latest. */
const timing = { quietMs: 5000, longestMs: 60_000 };

const digests = {
  offline: { type: "members.offline", topics: ["offline"] },
  online: { type: "members.online", topics: ["offline"], needs: "recovered" },
  missed: { type: "schedules.missed", topics: ["missed"] },
} as const;

export function digestDriver({ notifications }: Dependencies): Driver {
  return {
    drive(kind) {
      const { type, ...audience } = digests[kind as keyof typeof digests];
      return notifications.flush({ kind, type, notice: { id: newMessageId(), ...audience }, ...timing });
    },
  };
}

/**
 * Follows the members' log of changes while any notification wants to hear of it. A member is "absent" there only once
 * its grace has run out, so a restart adds nothing.
 */
export function presenceDriver({ notifications, peers, log }: Dependencies): Driver {
  async function follow(from: string, signal: AbortSignal): Promise<void> {
    let cursor = from;
    try {
      for await (const page of peers.context.WatchMemberChanges({ cursor }, actingFor({ caller: ownCaller, signal }))) {
        const changes = page.changes.flatMap(({ kind, member }) =>
          member && ["absent", "online", "removed"].includes(kind) ? [[kind, member.id] as const] : [],
        );
        if ((await notifications.recordPresence({ from: cursor, cursor: page.cursor, changes })) !== page.cursor)
          return;
        cursor = page.cursor;
      }
    } catch (error) {
      if (!hasCode(error, "OUT_OF_RANGE")) throw error;
      log.warn("the log of members has moved on: some that went offline meanwhile will not be told of");
      await notifications.recordPresence({ from: cursor, cursor: "", changes: [] });
    }
  }

  return {
    async drive(_id, { signal, changed }) {
      const cursor = await notifications.recordPresence({ from: "", cursor: "", changes: [] });
      if (!(await notifications.list()).some(({ on }) => on.includes("offline"))) {
        return void (await notifications.recordPresence({ from: cursor, cursor: "", changes: [] }));
      }
      await Promise.race([follow(cursor, signal), changed.wait(signal)]);
      return 0;
    },
  };
}
