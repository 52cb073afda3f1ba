import { excerpt, messageOf } from "@muster/base";
import { MusterError } from "@muster/protocol";
import type { Hop } from "./hop.ts";
import { methodOf } from "./methods/index.ts";
import type { HopProcessExit } from "./wire/hop-process.ts";
import { asRemark } from "./wire/validate.ts";

/** As a shell exits for a command that it cannot find. */
const noPythonCode = 127;

/** `away` is a machine or a container on the way that is down. */
type HopErrorKind = "unreachable" | "no-python" | "other";

/** A context could not be opened. Its cause says why, and its message also which hop. */
export class HopError extends MusterError {
  readonly kind: HopErrorKind;

  constructor(message: string, cause: unknown) {
    const kind = cause instanceof Diagnosis ? cause.kind : "other";
    super(kind === "unreachable" ? "UNAVAILABLE" : "FAILED_PRECONDITION", message, { cause });
    this.kind = kind;
  }
}

class Diagnosis extends Error {
  readonly kind: HopErrorKind;

  constructor(kind: HopErrorKind, reason: string) {
    super(reason);
    this.kind = kind;
  }
}

/** A hop could not be opened. It has no name yet, since those who wait for one connection may each have their own. */
export class HopFailure extends Error {
  readonly #index: number;

  constructor(index: number, cause: unknown) {
    super(messageOf(cause), { cause });
    this.#index = index;
  }

  toldFor(hops: readonly Hop[]): HopError {
    const hop = hops[this.#index];
    const which = hop ? `, ${hop.name} (${excerpt(methodOf(hop).address(hop), 300)})` : "";
    return new HopError(`cannot open hop ${this.#index + 1} of ${hops.length}${which}: ${this.message}`, this.cause);
  }
}

/** Why `program` ended before the far side greeted. `stdout` counts too, as docker reports some failures there. */
export function diagnose(
  hop: Hop,
  program: string,
  { unstarted, code, stderr }: HopProcessExit,
  stdout: string,
): Error {
  const python = hop.python || "python3";
  const noPython = `there is no Python: ${python} was not found`;
  if (unstarted?.code === "ENOENT") {
    const isPython = hop.method === "user" || hop.method === "self";
    return isPython ? new Diagnosis("no-python", noPython) : new Diagnosis("other", `${program} is not installed`);
  }
  if (unstarted) return new Diagnosis("other", `cannot run ${program}: ${unstarted.reason}`);

  const own = /muster: (.*)/.exec(stderr)?.[1];
  if (own) return new Diagnosis(code === noPythonCode ? "no-python" : "other", excerpt(asRemark(own), 300));
  if (/Unknown option: -I/.test(stderr)) return new Diagnosis("no-python", "its Python is too old: 3.6 is needed");

  const lines = (stderr.trim() || stdout.trim()).split("\n").slice(-2);
  const said = asRemark(lines.join(" ")).slice(-400).toWellFormed();
  const explained = (meaning: string): string => (said === "" ? meaning : `${meaning} (${said})`);
  const { symptoms, absence } = methodOf(hop);
  const symptom = symptoms.find(([sign]) => sign.test(stderr))?.[1];
  if (!symptom && (code === noPythonCode || (/not found|no such file/i.test(said) && said.includes(python)))) {
    return new Diagnosis("no-python", explained(noPython));
  }
  const meaning = symptom ?? `it ended${code === undefined ? "" : ` with status ${code}`} before Python started`;
  return new Diagnosis(absence?.test(stderr) ? "unreachable" : "other", explained(meaning));
}
