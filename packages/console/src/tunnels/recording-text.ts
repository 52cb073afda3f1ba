import { sleep } from "@muster/base";
import { isTransient, stream } from "../api/http.ts";
import { report } from "../api/outage.ts";

/** Each attempt is an entry in the audit log, so they are few. */
const retryDelaysMs = [500, 2000, 4000, 8000, 15_000];

/**
 * A recording's text, fetched no faster than it is taken. A proxy closes a stream that is left unread, as that of a
 * paused replay is. So one that breaks is read again, without the part that was already given.
 */
export async function* recordingText(tunnelId: string, signal: AbortSignal): AsyncGenerator<string> {
  let givenLength = 0;
  for (let failures = 0; ; failures++) {
    let readLength = 0;
    try {
      for await (const pieces of stream("ReadRecording", { tunnelId }, signal)) {
        for (const { text } of pieces) {
          const fresh = text.slice(givenLength - readLength);
          readLength += text.length;
          if (fresh === "") continue;
          [givenLength, failures] = [readLength, 0];
          yield fresh;
        }
      }
      return;
    } catch (error) {
      signal.throwIfAborted();
      report("ReadRecording", error);
      const delayMs = retryDelaysMs[failures];
      if (!isTransient(error) || delayMs === undefined) throw error;
      await sleep(delayMs, signal);
    }
  }
}
