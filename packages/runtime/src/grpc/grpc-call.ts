import type { Readable, Writable } from "node:stream";
import * as grpc from "@grpc/grpc-js";
import { type ApiName, errorCodes, type MusterError } from "@muster/protocol";
import { encodeErrorInfo, errorInfoTrailer, errorTrailer, parseSubject } from "@muster/transport";
import type { IncomingCall } from "../calls/incoming-call.ts";

/** Whichever of its four call objects grpc-js passed. Each kind of RPC uses only the part that it has. */
export type GrpcCall = grpc.ServerUnaryCall<unknown, unknown> & Readable & Writable;

/** Adapts a call of grpc-js for the pipeline. grpc-js passes `respond` for an RPC with a single response. */
export function toIncomingCall(
  { api, rpc, requestStream }: { readonly api: ApiName; readonly rpc: string; readonly requestStream: boolean },
  call: GrpcCall,
  respond: grpc.sendUnaryData<unknown> | undefined,
): IncomingCall {
  let lastWrite = Promise.resolve();
  return {
    api,
    rpc,
    // Only a connection inside a WebSocket has no address.
    address: call.getPeer().replace("unknown", "websocket"),
    header: (name) => call.metadata.get(name)[0]?.toString(),
    // grpc-js gives the certificate only if the CA signed it and it has not expired.
    certificateSubject: () => parseSubject(call.getAuthContext().sslPeerCertificate?.subjectaltname ?? ""),
    // Without this option, leaving the loop would destroy the stream before its status is sent.
    request: requestStream ? call.iterator({ destroyOnReturn: false }) : call.request,
    onCancel: (listener) => void call.once("cancelled", listener),
    write(response, onTaken) {
      lastWrite = new Promise((resolve) => call.write(response, () => resolve(onTaken())));
    },
    end(result) {
      if ("response" in result) return void (respond ? respond(null, result.response) : call.end());
      if (respond) return respond(toStatus(result.error));
      // An error destroys a stream that is being read, which would drop the queued responses and the status too.
      lastWrite.then(() => call.emit("error", toStatus(result.error)));
    },
  };
}

function toStatus(error: MusterError): grpc.StatusObject {
  const metadata = new grpc.Metadata();
  metadata.set(errorTrailer, "1");
  const info = encodeErrorInfo(error);
  if (info) metadata.set(errorInfoTrailer, info);
  return { code: errorCodes.indexOf(error.code), details: error.message.toWellFormed(), metadata };
}
