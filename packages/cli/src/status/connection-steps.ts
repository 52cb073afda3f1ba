import { lookup } from "node:dns/promises";
import { describeError } from "@muster/base";
import { type DialTarget, formatAddress, type ProbeStep, probeTls } from "@muster/transport";
import { timeText } from "../display/terminal.ts";

export interface Finding {
  readonly part: string;
  readonly ok: boolean;
  readonly detail: string;
}

const aboutTime = ["CERT_NOT_YET_VALID", "CERT_HAS_EXPIRED"];

/** Takes the steps of a connection one at a time, up to the first that fails. */
export async function* connectionSteps(target: DialTarget, ca: string): AsyncGenerator<Finding> {
  const { host } = target.firstHop;
  const found = await lookup(host, { all: true }).catch(() => []);
  const addresses = found.map(({ address }) => address).join(", ");
  yield {
    part: "name",
    ok: found.length > 0,
    detail: addresses ? `${host} is ${addresses}` : `${host} does not resolve`,
  };
  if (found.length === 0) return;

  const begun: ProbeStep[] = [];
  const socket = await probeTls(target, { ca, onStep: (step) => begun.push(step) }).catch(describeError);
  for (const step of begun) {
    const failure = typeof socket === "string" && step === begun.at(-1) && socket;
    const where = step === "TCP" ? formatAddress(target.firstHop) : target.name;
    if (failure)
      yield { part: step === "TLS" ? "certificate" : step, ok: false, detail: `${where}: ${failure.trim()}` };
    else if (step !== "TLS") yield { part: step, ok: true, detail: where };
  }
  if (typeof socket === "string") return;

  const { valid_from: from, valid_to: to } = socket.getPeerCertificate();
  const problem = socket.authorized ? "" : String(socket.authorizationError);
  socket.destroy();
  const isTrusted = problem === "" || aboutTime.includes(problem);
  const distrust = problem.includes("ALTNAME")
    ? "this is not the publisher, but another service"
    : `the server has another CA (${problem})`;
  yield { part: "certificate", ok: isTrusted, detail: isTrusted ? "the publisher's, from the mesh's CA" : distrust };
  if (!isTrusted) return;
  const [now, first, last] = [Date.now(), from, to].map((time) => timeText(new Date(time).toISOString()));
  yield {
    part: "clock",
    ok: problem === "",
    detail: `it is ${now} here, and the certificate is valid from ${first} to ${last}`,
  };
}
