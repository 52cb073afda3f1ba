import { hasCode, MusterError } from "@muster/protocol";
import { useState } from "react";

/** `publish` returns the id of what it has stored, and so does this. */
export type PublishOnce = (
  request: object,
  publish: (requestId: string) => Promise<string | undefined>,
) => Promise<string | undefined>;

/**
 * Gives equal requests one request id for as long as the view is open. So if an answer is lost, trying again leads to
 * the job that is already there, even from a dialog that has been opened anew.
 */
export function usePublishOnce(what: "job" | "execution" = "job"): PublishOnce {
  const [ids] = useState(new Map<string, string>());
  return async (request, publish) => {
    const key = JSON.stringify(request);
    // A page that is served without TLS has no `crypto.randomUUID`.
    const id = ids.get(key) ?? `console-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
    ids.set(key, id);
    try {
      return await publish(id);
    } catch (error) {
      if (!hasCode(error, "UNAVAILABLE")) throw error;
      const advice = "Trying again from this page is safe, and runs nothing twice.";
      throw new MusterError("UNAVAILABLE", `the mesh did not answer, so the ${what} may have started. ${advice}`);
    }
  };
}
