// An error's reason and details travel as gRPC's standard error details: a google.rpc.Status that holds one
// google.rpc.ErrorInfo. grpcurl and the gRPC libraries of other languages read these without any help.
import type { JsonObject } from "@muster/base";
import { codecOf, errorCodes, errorReasons, type MusterError, type MusterErrorOptions } from "@muster/protocol";

export const errorInfoTrailer = "grpc-status-details-bin";

const typeUrl = "type.googleapis.com/google.rpc.ErrorInfo";
const domain = "muster";

const [statuses, infos] = [codecOf("Status"), codecOf("ErrorInfo")];

/** Returns undefined for an error that has neither a reason nor details. */
export function errorInfoOf({
  code,
  reason,
  details,
}: MusterError): { fields: JsonObject; encoded: Buffer } | undefined {
  if (reason === undefined && Object.keys(details).length === 0) return undefined;
  const fields = { reason: (reason ?? code).toUpperCase(), domain, metadata: { ...details } };
  return { fields, encoded: infos.encode(fields) };
}

/** The same, inside its google.rpc.Status. */
export function encodeErrorInfo(error: MusterError): Buffer | undefined {
  const { code, message } = error;
  const value = errorInfoOf(error)?.encoded;
  if (value === undefined) return undefined;
  const status = {
    code: errorCodes.indexOf(code),
    message: message.toWellFormed(),
    details: [{ type_url: typeUrl, value }],
  };
  return statuses.encode(status);
}

/** Ignores what it cannot read, and a reason that this release does not know. */
export function decodeErrorInfo(bytes: Buffer | undefined): Pick<MusterErrorOptions, "reason" | "details"> {
  if (bytes === undefined) return {};
  try {
    const detail = statuses.decode(bytes).details.find(({ type_url }) => type_url === typeUrl);
    if (detail === undefined) return {};
    const info = infos.decode(detail.value);
    return { reason: errorReasons.find((known) => known.toUpperCase() === info.reason), details: info.metadata };
  } catch {
    return {};
  }
}
