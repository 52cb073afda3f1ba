// When a web machine is removed, drain it first. `muster remove` waits for this, even while the reactor is off.
//
//   muster react examples/reactor/drain.ts
import { on, PermanentError, TemporaryError } from "muster-mesh/reactor";

const root = process.env.SITE_ROOT ?? "/srv/site";

on.delete("agent", { id: "drain", labels: { role: "web" } }, async ({ body, gone, mesh }) => {
  if (gone) throw new PermanentError("it was removed by force");
  // The load balancer's health check looks for the first file, and the server keeps the second while it is busy.
  const script = `touch "$ROOT/draining" && test ! -e "$ROOT/busy"`;
  const [result] = await mesh.run(body.id, "cmd.run", { args: [script], env: { ROOT: root } }).results();
  if (result?.status !== "succeeded") throw new TemporaryError("it has not drained yet", { delayMs: 2000 });
});
