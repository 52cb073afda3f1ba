import { existsSync } from "node:fs";
import { join } from "node:path";
import { checkFormat, MusterError, readTextFile } from "@muster/protocol";
import { expiryOf } from "@muster/transport";

/** The version of a service's folder: its credentials and, for the file service, its contents. */
export const serviceDirFormat = 1;

/** A service's TLS credentials, as PEM. */
export interface Identity {
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
}

/** Reads the credentials that `muster init` put in a service's own folder. */
export function readIdentity(dir: string): Identity {
  if (!existsSync(join(dir, "format"))) {
    throw new MusterError("FAILED_PRECONDITION", `there are no credentials in ${dir}: run \`muster init\` first`);
  }
  checkFormat(dir, readTextFile(join(dir, "format")).trim(), serviceDirFormat);
  const read = (name: string): string => readTextFile(join(dir, name));
  const expiry = expiryOf(read("cert.pem"));
  if (expiry.getTime() < Date.now()) {
    const advice = "check the clock, or run `muster init` again where the CA's key is, and copy the folder here";
    throw new MusterError(
      "FAILED_PRECONDITION",
      `the certificate in ${dir} expired at ${expiry.toISOString()}: ${advice}`,
    );
  }
  return { ca: read("ca.pem"), cert: read("cert.pem"), key: read("key.pem") };
}
