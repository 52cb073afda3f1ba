import type { ApiName, MusterError } from "@muster/protocol";
import type { Subject } from "@muster/transport";
import type { Caller, Identified, ReadHeader } from "./caller.ts";

export type CallResult = { readonly response: unknown } | { readonly error: MusterError };

/** A call as a listener hands it to the pipeline. Nothing in it depends on the transport. */
export interface IncomingCall {
  readonly api: ApiName;
  readonly rpc: string;
  /** Where the call comes from, as `host:port`. */
  readonly address: string;
  readonly header: ReadHeader;
  /** The subject of the client certificate, if the transport has verified one. */
  certificateSubject?(): Subject | undefined;
  /** Set if the listener already knows who is calling. Headers and certificate then decide nothing. */
  readonly identified?: Identified | undefined;
  /** The request, or an AsyncIterable of requests if the RPC takes a stream. */
  readonly request: unknown;
  /** Told who is calling, once the call is authorized. It throws to apply a limit of the listener's own. */
  admit?(caller: Caller): void;
  /** Registers the function to call if the caller leaves. */
  onCancel(listener: () => void): void;
  /** Sends one response of a stream. `onTaken` is called once the transport has room for the next. */
  write(response: unknown, onTaken: () => void): void;
  /** Called once, unless the caller has left. A stream of responses that succeeds ends with no response. */
  end(result: CallResult): void;
}

/** Passes a call through the pipeline to its handler. Settles once the call has ended, and never rejects. */
export type Serve = (call: IncomingCall) => Promise<void>;
