import { sleep } from "@muster/base";
import { toMs } from "@muster/protocol";
import type { Executor } from "./executor.ts";

/** Waits a random part of the job's splay, so that a fleet does not all start at the same moment. */
export const splay: Executor = async ({ invocation, signal }, next) => {
  const splayMs = toMs(invocation.splay);
  if (splayMs) await sleep(Math.random() * splayMs, signal);
  return next();
};
