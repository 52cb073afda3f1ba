// An error's reason and details travel as gRPC's standard error details: a google.rpc.Status that holds one
// google.rpc.ErrorInfo. grpcurl and the gRPC libraries of other languages read these without any help.
import { errorCodes, errorReasons, type MusterError, type MusterErrorOptions } from "@muster/protocol";
import protobuf from "protobufjs/light.js";

export const errorInfoTrailer = "grpc-status-details-bin";

const typeUrl = "type.googleapis.com/google.rpc.ErrorInfo";
const domain = "muster";

const root = new protobuf.Root();
const statusType = new protobuf.Type("Status")
  .add(new protobuf.Field("code", 1, "int32"))
  .add(new protobuf.Field("message", 2, "string"))
  .add(new protobuf.Field("details", 3, "Detail", "repeated"));
const detailType = new protobuf.Type("Detail")
  .add(new protobuf.Field("typeUrl", 1, "string"))
  .add(new protobuf.Field("value", 2, "bytes"));
const infoType = new protobuf.Type("ErrorInfo")
  .add(new protobuf.Field("reason", 1, "string"))
  .add(new protobuf.Field("domain", 2, "string"))
  .add(new protobuf.MapField("metadata", 3, "string", "string"));
root.add(statusType).add(detailType).add(infoType);

/** Returns undefined for an error that has neither a reason nor details. */
export function encodeErrorInfo({ code, message, reason, details }: MusterError): Buffer | undefined {
  if (reason === undefined && Object.keys(details).length === 0) return undefined;
  const value = infoType.encode({ reason: (reason ?? code).toUpperCase(), domain, metadata: details }).finish();
  const status = { code: errorCodes.indexOf(code), message: message.toWellFormed(), details: [{ typeUrl, value }] };
  return Buffer.from(statusType.encode(status).finish());
}

/** Ignores what it cannot read, and a reason that this release does not know. */
export function decodeErrorInfo(bytes: Buffer | undefined): Pick<MusterErrorOptions, "reason" | "details"> {
  if (bytes === undefined) return {};
  try {
    const { details } = statusType.toObject(statusType.decode(bytes), { defaults: true });
    const { value } = details.find((detail: { typeUrl: string }) => detail.typeUrl === typeUrl);
    const info = infoType.toObject(infoType.decode(value), { defaults: true });
    return { reason: errorReasons.find((known) => known.toUpperCase() === info.reason), details: info.metadata };
  } catch {
    return {};
  }
}
