import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Marker } from "../support/fixtures.ts";
import { TestMesh } from "../support/test-mesh.ts";

/** `note` adds a line to `calls`. */
async function startScene(handlers: string, serve: string[] = []) {
  const mesh = await TestMesh.start({ agents: ["a"], serve });
  onTestFinished(() => mesh.stop());
  const [calls, file] = [new Marker(mesh), join(mesh.root, "fleet.ts")];
  const prelude = `
    import { execSync } from "node:child_process";
    import { appendFileSync } from "node:fs";
    import { on } from "muster-mesh/reactor";
    const note = (line: string) => appendFileSync(${JSON.stringify(calls.path)}, line + "\\n");`;
  writeFileSync(file, prelude + handlers);
  async function react(state = /"msg":"active"/) {
    const reactor = mesh.spawn("react", file);
    await reactor.prints(state);
    return reactor;
  }
  return { mesh, calls, react };
}

test("an agent is not offline until its grace has run out, whatever restarts meanwhile", async () => {
  const serve = ["--grace", "10m"];
  const { mesh, calls, react } = await startScene(
    `on.update("agent", { id: "page", field: "online" }, ({ new: online }) => note("online " + online));
     on.event("agent", { id: "raw", field: "online", value: false }, ({ kind }) => note(kind));
     on.field("agent", "labels.mark", { id: "mark" }, () => note("mark"));`,
    serve,
  );
  async function restartAgent(signal: NodeJS.Signals): Promise<void> {
    await mesh.agents.get("a")?.stop(signal);
    await mesh.untilOnline("a", false);
    await mesh.startAgent("a");
  }
  async function restartMesh(): Promise<void> {
    await mesh.services.get("all")?.stop();
    await mesh.startService("all");
  }

  const first = await react();
  await restartAgent("SIGTERM");
  await first.stop();
  await restartAgent("SIGKILL");
  await react();
  await restartMesh();
  await mesh.untilOnline("a");
  await mesh.agents.get("a")?.stop();
  await mesh.untilOnline("a", false);
  await mesh.client.label("a", { mark: "1" });
  expect(await calls.untilLines(1)).toEqual(["mark"]);

  serve[1] = "1s";
  await restartMesh();
  expect((await calls.untilLines(3)).sort()).toEqual(["absent", "mark", "online false"]);
  await mesh.startAgent("a");
  expect((await calls.untilLines(4)).at(-1)).toBe("online true");
});

test("a handler that blocks keeps its copy's place, and a copy that is killed loses it", async () => {
  const { mesh, calls, react } = await startScene(
    `on.field("agent", "labels.block", { id: "h" }, ({ new: seconds }) => {
       note(seconds + " " + process.pid);
       execSync("sleep " + seconds);
     });`,
  );
  const [active, standby] = [await react(), await react(/standby/)];
  await mesh.client.label("a", { block: "8" });
  await active.prints(/"msg":"succeeded"/);
  expect([calls.lines, standby.stderr.includes('"msg":"active"')]).toEqual([[`8 ${active.pid}`], false]);

  await active.stop("SIGKILL");
  await mesh.client.label("a", { block: "0" });
  expect((await calls.untilLines(2))[1]).toBe(`0 ${standby.pid}`);
});
