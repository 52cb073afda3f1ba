// When a web machine joins, provision it.
//
//   muster token create join --label role=web
//   muster react examples/reactor/provision.ts
import { on, TemporaryError } from "muster-mesh/reactor";

const root = process.env.SITE_ROOT ?? "/srv/site";

on.create("agent", { id: "provision", labels: { role: "web" } }, ({ body, sub }) => {
  const steps = {
    folders: `mkdir -p "$ROOT/public"`,
    page: `echo "served by $MUSTER_MEMBER_ID" > "$ROOT/public/index.html"`,
  };
  // Each step has its own progress, so neither a failure nor a restart repeats those before it.
  for (const [id, script] of Object.entries(steps)) {
    sub({ id }, async ({ mesh }) => {
      const [result] = await mesh.run(body.id, "cmd.run", { args: [script], env: { ROOT: root } }).results();
      if (result?.status === "unreachable") throw new TemporaryError(`${body.id} is away`, { delayMs: 30_000 });
      if (result?.status !== "succeeded") throw new Error(result?.error ?? result?.stderr);
    });
  }
});
