import { ConnectError } from "@connectrpc/connect";
import { codeToHttpStatus, errorToJson } from "@connectrpc/connect/protocol-connect";
import { type ErrorCode, errorCodes, MusterError } from "@muster/protocol";
import { errorInfoOf } from "@muster/transport";

/** A refusal for which HTTP has a more exact status than the one that its code maps to. */
export class HttpError extends MusterError {
  readonly status: number;

  constructor(status: number, code: ErrorCode, message: string) {
    super(code, message);
    this.status = status;
  }
}

/** Connect's codes are gRPC's, number for number. */
export function toConnectError(error: MusterError): ConnectError {
  const converted = new ConnectError(error.message.toWellFormed(), errorCodes.indexOf(error.code));
  const info = errorInfoOf(error);
  // `debug` is the same as JSON, so that a caller needs no protobuf to read it.
  if (info) converted.details = [{ type: "google.rpc.ErrorInfo", value: info.encoded, debug: info.fields }];
  return converted;
}

/** Every route reports an error in Connect's form. */
export function errorJsonOf(error: MusterError): object {
  return errorToJson(toConnectError(error), undefined);
}

export function statusOf(error: MusterError): number {
  return error instanceof HttpError ? error.status : codeToHttpStatus(errorCodes.indexOf(error.code));
}
