import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../support/process.ts";
import { TestMesh } from "../support/test-mesh.ts";

test("says why a run was stopped even if the agent that stopped it is killed", async () => {
  const mesh = await TestMesh.start({ agents: ["a"], serve: ["--grace", "2m"] });
  onTestFinished(() => mesh.stop());
  const [ready, told] = [join(mesh.root, "ready"), join(mesh.root, "told")];
  const command = `trap 'touch ${told}' TERM; touch ${ready}; for i in $(seq 60); do sleep 1; done`;
  const job = mesh.client.run("a", "cmd.run", { args: [command] });
  await until("the command to start", () => existsSync(ready));

  mesh.agents.get("a")?.signal("SIGINT");
  await until("the command to be told to stop", () => existsSync(told));
  await mesh.agents.get("a")?.stop("SIGKILL");
  await mesh.startAgent("a");

  expect(await job.results()).toMatchObject([
    { status: "failed", reason: "interrupted", error: expect.stringMatching(/agent was stopped/) },
  ]);
});
