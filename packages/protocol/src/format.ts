import { quote } from "@muster/base";
import { MusterError } from "./error.ts";

/** Refuses stored data that another release wrote in a way that this one does not know. */
export function checkFormat(what: string, found: unknown, known: number): void {
  if (String(found) === String(known)) return;
  const advice = Number(found) > known ? "use a newer release" : "it is damaged, or not muster's";
  throw new MusterError(
    "FAILED_PRECONDITION",
    `${what} has format ${quote(String(found))}, and this release of muster reads format ${known}: ${advice}`,
  );
}
