import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { validate } from "@readme/openapi-parser";
import { expect, onTestFinished, test } from "vitest";
import { asAdmin } from "../support/callers.ts";
import { sharedMesh } from "../support/fixtures.ts";
import { runToEnd } from "../support/process.ts";

const mesh = sharedMesh({ agents: ["a"], web: true });
const readDocument = async () => (await fetch(`${mesh().webUrl}/openapi.json`)).json();

test("/openapi.json needs no token, passes a validator, and carries the protos' comments", async () => {
  const document = await readDocument();
  expect(await validate(structuredClone(document))).toMatchObject({ valid: true, warnings: [] });
  expect(await validate({ ...structuredClone(document), components: {} })).toMatchObject({ valid: false });

  const { paths, components } = document;
  expect(paths["/muster.v1.JobResultService/PauseJob"].post.description).toMatch(/^Pauses a rollout/);
  expect(components.schemas.RunRequest.properties.timeout).toMatchObject({
    type: "string",
    description: expect.stringMatching(/^The limit on each run/),
  });
  expect(components.schemas.Role.description).toContain("- ROLE_VIEWER: Reads members");
  expect(Object.keys(paths).filter((path) => /Upload|Authenticate|Connect|internal/.test(path))).toEqual([]);
});

test("a client that is generated from it compiles, and runs a job", async () => {
  // Inside the checkout, where the client's runtime is installed.
  mkdirSync("node_modules/.cache", { recursive: true });
  const dir = mkdtempSync(resolve("node_modules/.cache/openapi-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  writeFileSync(join(dir, "openapi.json"), JSON.stringify(await readDocument()));
  writeFileSync(
    join(dir, "main.mts"),
    `import { ok } from "@oazapfts/runtime";
     import * as api from "./client.mjs";
     api.defaults.headers = { authorization: "Bearer ${asAdmin(mesh()).token}" };
     const { jobId } = await ok(api.publish({ target: "*", function: "cmd.run", args: ["echo generated"], timeout: "60s" }));
     while ((await ok(api.getJob({ jobId }))).job?.state === "JOB_STATE_RUNNING");
     console.log((await ok(api.foldResults({ jobId }))).commonest?.stdout);`,
  );
  const steps = [
    [resolve("node_modules/.bin/oazapfts"), "openapi.json", "client.mts"],
    [
      resolve("node_modules/.bin/tsc"),
      "--ignoreConfig",
      "--strict",
      "--skipLibCheck",
      "--module",
      "nodenext",
      "--target",
      "es2023",
      "client.mts",
      "main.mts",
    ],
  ];
  for (const [tool, ...args] of steps) expect(await runToEnd(tool, args, { cwd: dir })).toMatchObject({ code: 0 });
  expect(await runToEnd(process.execPath, ["main.mjs"], { cwd: dir })).toMatchObject({
    code: 0,
    stderr: "",
    stdout: "generated\n",
  });
});
