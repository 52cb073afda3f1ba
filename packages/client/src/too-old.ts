import { hasCode, meshTooOld } from "@muster/protocol";

/** For the `catch` of an RPC that the first release lacks: says what to do about that. Other errors pass. */
export function failAsTooOld(what: string): (error: unknown) => never {
  return (error) => {
    throw hasCode(error, "UNIMPLEMENTED") ? meshTooOld(what, error) : error;
  };
}
