import { excerpt, MusterError, messageOf } from "@muster/protocol";
import type { Parting } from "./conduit.ts";
import { methodOf } from "./methods/index.ts";
import { ContextAway, type Hop } from "./place.ts";
import { asRemark } from "./shapes.ts";

class NotThere extends Error {}

/** A hop could not be opened. It has no name yet, since those who wait for one connection may each have their own. */
export class HopFailure extends Error {
  readonly #index: number;

  constructor(index: number, cause: unknown) {
    super(messageOf(cause), { cause });
    this.#index = index;
  }

  toldFor(hops: readonly Hop[]): MusterError {
    const hop = hops[this.#index];
    const which = hop ? `, ${hop.name} (${excerpt(methodOf(hop).address(hop), 300)})` : "";
    const message = `cannot open hop ${this.#index + 1} of ${hops.length}${which}: ${this.message}`;
    return this.cause instanceof NotThere
      ? new ContextAway(message)
      : new MusterError("FAILED_PRECONDITION", message, { cause: this.cause });
  }
}

/** Why `program` ended before the far side greeted. `stdout` counts too, as docker reports some failures there. */
export function diagnose(hop: Hop, program: string, parting: Parting, stdout: string): Error {
  const reason = reasonFor(hop, program, parting, stdout);
  return methodOf(hop).absence?.test(parting.stderr) ? new NotThere(reason) : new Error(reason);
}

function reasonFor(hop: Hop, program: string, { unstarted, code, stderr }: Parting, stdout: string): string {
  const python = hop.python || "python3";
  const noPython = `there is no Python: ${python} was not found`;
  if (unstarted?.code === "ENOENT")
    return hop.method === "user" || hop.method === "self" ? noPython : `${program} is not installed`;
  if (unstarted) return `cannot run ${program}: ${unstarted.reason}`;

  const own = /muster: (.*)/.exec(stderr)?.[1];
  if (own) return excerpt(asRemark(own), 300);
  if (/Unknown option: -I/.test(stderr)) return "its Python is too old: 3.6 is needed";

  const lines = (stderr.trim() || stdout.trim()).split("\n").slice(-2);
  const said = asRemark(lines.join(" ")).slice(-400).toWellFormed();
  const missing = code === 127 || (/not found|no such file/i.test(said) && said.includes(python));
  const meaning =
    methodOf(hop).symptoms.find(([sign]) => sign.test(stderr))?.[1] ??
    (missing ? noPython : `it ended${code === undefined ? "" : ` with status ${code}`} before Python started`);
  return said === "" ? meaning : `${meaning} (${said})`;
}
