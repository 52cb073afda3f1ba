import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { musterPath } from "./muster.ts";
import { Process } from "./process.ts";
import type { TestMesh } from "./test-mesh.ts";
import type { TestUser } from "./users.ts";

/** Starts an agent as another user, from a copy of Node and of the build, as that user may be unable to read root's. */
export async function startAgentAs(
  mesh: TestMesh,
  user: Pick<TestUser, "uid" | "gid" | "prefix">,
  id: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const copy = join(mesh.root, "public");
  if (!existsSync(copy)) {
    cpSync(dirname(musterPath), copy, { recursive: true });
    cpSync(process.execPath, join(copy, "node"), { dereference: true });
    writeFileSync(join(copy, "package.json"), '{ "type": "module" }');
    execFileSync("chmod", ["-R", "a+rX", copy]);
    chmodSync(mesh.root, 0o755);
  }
  const [program = "", ...prefix] = user.prefix;
  const dir = join(mesh.root, `agent-${id}`);
  mkdirSync(dir, { mode: 0o700 });
  chownSync(dir, user.uid, user.gid);
  const args = ["agent", "--dir", dir, "--id", id, "--join", mesh.joinToken];
  const command = [...prefix, join(copy, "node"), join(copy, "muster.js"), ...args];
  const agent = mesh.track(new Process(program, command, { cwd: "/", env: { PATH: "/usr/bin:/bin", ...env } }));
  mesh.agents.set(id, agent);
  await agent.prints(/"msg":"connected"/);
}
