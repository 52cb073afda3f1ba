// The thread that lease-thread.ts starts. It is built as dist/reactor-lease.js.
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import { connect } from "@muster/client";
import type { LeaseSettings } from "./lease-thread.ts";

const { connection, name, holder, renewalMs, maxBlockMs }: LeaseSettings = workerData;
const mesh = await connect(connection);

let heardAt = performance.now();
parentPort?.on("message", () => {
  heardAt = performance.now();
});
parentPort?.postMessage("ready");

for (; ; await sleep(renewalMs)) {
  if (performance.now() - heardAt > maxBlockMs) continue;
  // The main thread meets the same failures, and acts on them.
  await mesh.reactors.hold({ name, holder, renewal: true }).catch(() => {});
}
