import { excerpt, messageOf } from "@muster/base";
import { MusterError, type Reason } from "@muster/protocol";
import type { Hop } from "./hop.ts";
import { methodOf } from "./methods/index.ts";
import type { HopProcessExit } from "./wire/hop-process.ts";
import { asMessage } from "./wire/validate.ts";

/** The status with which a shell exits when it cannot find a command. */
const commandNotFoundStatus = 127;

/** `unreachable`: a machine or a container on the route is down. */
type HopErrorKind = "unreachable" | "no-python" | "other";

/** A context could not be opened. The cause says why, and the message also says which hop failed. */
export class HopError extends MusterError {
  readonly kind: HopErrorKind;
  /** The hop that failed, counted from 0. */
  readonly index: number;

  constructor(message: string, index: number, cause: unknown) {
    const kind = cause instanceof Diagnosis ? cause.kind : "other";
    super(kind === "unreachable" ? "UNAVAILABLE" : "FAILED_PRECONDITION", message, { cause });
    this.kind = kind;
    this.index = index;
  }

  /** The reason for a run that needed this context. */
  get resultReason(): Reason {
    return ({ unreachable: "member_away", "no-python": "no_python", other: "context_failed" } as const)[this.kind];
  }
}

class Diagnosis extends Error {
  readonly kind: HopErrorKind;

  constructor(kind: HopErrorKind, reason: string) {
    super(reason);
    this.kind = kind;
  }
}

/**
 * A hop could not be opened. Runs that share a connection may know the hop by different names, so each run turns this
 * into a HopError of its own.
 */
export class UnnamedHopError extends Error {
  readonly #index: number;

  constructor(index: number, cause: unknown) {
    super(messageOf(cause), { cause });
    this.#index = index;
  }

  toHopError(hops: readonly Hop[]): HopError {
    const hop = hops[this.#index];
    const which = hop ? `, ${hop.name} (${excerpt(methodOf(hop).address(hop), 300)})` : "";
    return new HopError(
      `cannot open hop ${this.#index + 1} of ${hops.length}${which}: ${this.message}`,
      this.#index,
      this.cause,
    );
  }
}

/**
 * Works out why `program` exited before the Python program greeted. `stdout` counts too, as docker reports some
 * failures there.
 *
 * ssh, sudo, docker and Python's launcher tell these failures apart only in their text. This function is the one place
 * that turns that text into a HopErrorKind, with the patterns that each Method lists. All other code decides on the
 * kind.
 */
export function diagnose(
  hop: Hop,
  program: string,
  { startError, code, stderr }: HopProcessExit,
  stdout: string,
): Error {
  const python = hop.python || "python3";
  const noPython = `there is no Python: ${python} was not found`;
  if (startError?.code === "ENOENT") {
    const isPython = hop.method === "user" || hop.method === "self";
    return isPython ? new Diagnosis("no-python", noPython) : new Diagnosis("other", `${program} is not installed`);
  }
  if (startError) return new Diagnosis("other", `cannot run ${program}: ${startError.reason}`);

  const ownMessage = /muster: (.*)/.exec(stderr)?.[1];
  if (ownMessage)
    return new Diagnosis(code === commandNotFoundStatus ? "no-python" : "other", excerpt(asMessage(ownMessage), 300));
  if (/Unknown option: -I/.test(stderr)) return new Diagnosis("no-python", "its Python is too old: 3.6 is needed");

  const lines = (stderr.trim() || stdout.trim()).split("\n").slice(-2);
  const lastLines = asMessage(lines.join(" ")).slice(-400).toWellFormed();
  const explained = (meaning: string): string => (lastLines === "" ? meaning : `${meaning} (${lastLines})`);
  const { symptoms, unreachablePattern } = methodOf(hop);
  const symptom = symptoms.find(([pattern]) => pattern.test(stderr))?.[1];
  if (
    !symptom &&
    (code === commandNotFoundStatus || (/not found|no such file/i.test(lastLines) && lastLines.includes(python)))
  ) {
    return new Diagnosis("no-python", explained(noPython));
  }
  const meaning = symptom ?? `it ended${code === undefined ? "" : ` with status ${code}`} before Python started`;
  return new Diagnosis(unreachablePattern?.test(stderr) ? "unreachable" : "other", explained(meaning));
}
