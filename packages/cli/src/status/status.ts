import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "@muster/base";
import { connect, findSettings, type Member } from "@muster/client";
import { compareVersions, hasCode, readJsonFile } from "@muster/protocol";
import { healthOf } from "@muster/runtime";
import { plural } from "@muster/text";
import { Channel, dialTargetOf, expiryOf } from "@muster/transport";
import { connectionSteps, type Finding } from "./connection-steps.ts";

const automationWords = { serving: "serving", not_serving: "not serving", unknown: "it does not answer" };

/** Looks at the mesh as the folder's owner would: a client, or an agent. */
export async function* findings(dir: string | undefined): AsyncGenerator<Finding> {
  const agentFile = join(dir ?? "", "agent.json");
  if (dir !== undefined && existsSync(agentFile)) {
    const { servers, ca, cert } = readJsonFile(agentFile) as { servers: string[]; ca: string; cert: string };
    for (const server of process.env.MUSTER_SERVER?.split(",") ?? servers) yield* reach(server.trim(), ca, true);
    const expiry = expiryOf(cert);
    yield {
      part: "agent",
      ok: expiry.getTime() > Date.now(),
      detail: `its certificate is valid until ${expiry.toISOString()}`,
    };
    return;
  }

  const { server, ca } = findSettings({ dir }, process.env);
  if (!(yield* reach(server, ca, server.includes("://")))) return;
  const mesh = await connect({ dir, retryMs: 0 });
  try {
    const { members } = await mesh.members();
    yield { part: "token", ok: true, detail: "accepted" };
    yield { part: "members", ok: true, detail: describe(members) };
    const health = await mesh.health().catch(() => undefined);
    if (health) yield { part: "version", ok: true, detail: describeVersion(health.version, members) };
    // A mesh need not run this service, so the publisher's own health leaves it out.
    const automation = health?.parts.automation;
    if (automation) yield { part: "automation", ok: automation === "serving", detail: automationWords[automation] };
  } catch (error) {
    yield { part: hasCode(error, "UNAVAILABLE") ? "members" : "token", ok: false, detail: messageOf(error) };
  } finally {
    await mesh.close();
  }
}

/** Returns whether the publisher answers. */
async function* reach(address: string, ca: string, useProxy: boolean): AsyncGenerator<Finding, boolean> {
  for await (const finding of connectionSteps(dialTargetOf(address, useProxy), ca)) {
    yield finding;
    if (!finding.ok) return false;
  }
  const channel = new Channel({ address, service: "publisher", ca, useProxy });
  try {
    const { status, parts } = await healthOf(channel);
    const words = { SERVING: "serving", NOT_SERVING: "not serving", UNKNOWN: "it does not answer" };
    for (const [part, its] of Object.entries({
      publisher: status,
      ...Object.fromEntries(Object.entries(parts).sort()),
    })) {
      // The other services' view of the context service is shown only if it is unhealthy.
      if (its !== "SERVING" || !/\/context|^streams/.test(part))
        yield { part, ok: its === "SERVING", detail: words[its] };
    }
    return true;
  } catch (error) {
    yield { part: "publisher", ok: false, detail: messageOf(error) };
    return false;
  } finally {
    channel.close();
  }
}

function describe(members: readonly Member[]): string {
  const releases = new Map<string, number>();
  for (const { version } of members) if (version) releases.set(version, (releases.get(version) ?? 0) + 1);
  const online = members.filter((member) => member.online).length;
  const agents = [...releases]
    .sort(([a], [b]) => compareVersions(b, a))
    .map(([version, count]) => `${plural(count, "agent")} of ${version}`);
  return [`${online} of ${members.length} online`, ...agents].join(", ");
}

function describeVersion(own: string, members: readonly Member[]): string {
  const older = members.filter(({ version }) => version && compareVersions(version, own) < 0).length;
  return older === 0 ? own : `${own}, with ${plural(older, "older agent")}: see \`muster upgrade\``;
}
