import { isJsonObject, type JsonObject, messageOf, quote, sleep } from "@muster/base";
import { type ErrorCode, errorCodes, hasCode, invalid, MusterError } from "@muster/protocol";
import { isPrivateUrl } from "@muster/transport";

/**
 * Signs in by the device flow, which the mesh's HTTP gateway carries out with the identity provider. Returns all that a
 * client needs to call the mesh.
 */
export async function signInByDevice(
  given: string,
  showCode: (page: string, code: string) => void,
): Promise<Record<"server" | "ca" | "token", string>> {
  const url = given.includes("://") ? given : `https://${given}`;
  // The answer holds a secret, and the CA that this machine is to trust from then on.
  if (!isPrivateUrl(url)) throw invalid(`${quote(given)} must be an https:// URL, or an http:// one on this machine`);
  const begun = await post(new URL("/auth/device", url), {});
  showCode(String(begun.url), String(begun.userCode));

  const deadline = performance.now() + 1000 * Number(begun.expiresInSeconds);
  for (let intervalMs = 1000 * Math.max(1, Number(begun.intervalSeconds)); performance.now() < deadline; ) {
    await sleep(intervalMs);
    const answer = await post(new URL("/auth/device/poll", url), { deviceCode: String(begun.deviceCode) }).catch(
      (error: unknown): JsonObject => {
        if (hasCode(error, "UNAVAILABLE", "RESOURCE_EXHAUSTED")) return { waiting: "authorization_pending" };
        throw error;
      },
    );
    if (!answer.waiting) return { server: String(answer.server), ca: String(answer.ca), token: String(answer.token) };
    // RFC 8628, section 3.5.
    if (answer.waiting === "slow_down") intervalMs += 5000;
  }
  throw new MusterError("DEADLINE_EXCEEDED", "the code was not confirmed in time: run `muster login` again");
}

async function post(url: URL, body: JsonObject): Promise<JsonObject> {
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
    redirect: "error",
    signal: AbortSignal.timeout(60_000),
  }).catch((error: Error) => {
    throw new MusterError("UNAVAILABLE", `cannot reach ${url.origin}: ${messageOf(error.cause ?? error)}`);
  });
  const json = await response.json().catch(() => undefined);
  if (response.ok && isJsonObject(json)) return json;
  const code = isJsonObject(json) && errorCodes.find((known) => known.toLowerCase() === json.code);
  if (code) throw new MusterError(code as ErrorCode, String(json.message));
  throw new MusterError("UNAVAILABLE", `${url.origin} answered ${response.status}, and not as a muster console would`);
}
