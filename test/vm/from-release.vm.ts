// The way up from the first release, as docs/upgrading.md gives it.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { version } from "@muster/protocol";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { only, sh } from "../support/fixtures.ts";
import { until } from "../support/process.ts";
import { buildRelease } from "../support/release.ts";
import { addRelease, broken } from "../support/releases.ts";
import { TestMesh } from "../support/test-mesh.ts";
import { printJournal } from "./units.ts";
import { patienceMs, Vm } from "./vm.ts";

let mesh: TestMesh;
let vm: Vm;

const member = async () => (await mesh.client.members("vm")).members[0];
const lineFor = async (...flags: string[]) => (await mesh.muster("release", "line", ...flags)).stdout.trim();

beforeAll(async () => {
  mesh = await TestMesh.start({ web: true, serve: ["--grace", "10m"] });
  const [folder, archive] = [join(mesh.root, "release"), join(mesh.root, "release.tar")];
  [vm] = await Promise.all([Vm.boot(mesh), buildRelease(folder)]);
  execFileSync("tar", ["-cf", archive, "-C", folder, "dist", "deploy", "package.json"]);
  await vm.put(process.execPath, "/usr/local/bin/node");
  await vm.sh(`
    chmod +x /usr/local/bin/node
    mkdir /usr/local/lib/muster
    tar -xf ${await vm.put(archive)} -C /usr/local/lib/muster
    ln -s /usr/local/lib/muster/dist/muster.js /usr/local/bin/muster
    install -D -m 600 /dev/null /etc/muster/agent.env
    printf '%s\\n' MUSTER_JOIN=${mesh.joinToken} 'MUSTER_ALLOW=cmd.*,agent.*' >/etc/muster/agent.env
    cp /usr/local/lib/muster/deploy/muster-agent.service /etc/systemd/system/
    systemctl enable --now muster-agent`);
  await until("the agent to join", async () => (await member())?.online, patienceMs);
});

beforeEach(({ onTestFailed }) => onTestFailed(() => printJournal(vm)));

afterAll(async () => {
  await vm?.stop();
  await mesh?.stop();
});

test("the released agent cannot upgrade itself", async () => {
  expect(await only(mesh.client.upgrade("vm"))).toMatchObject({
    status: "failed",
    error: expect.stringContaining("too old"),
  });
});

test("a unit that was edited is left alone", async () => {
  const unit = "/etc/systemd/system/muster-agent.service";
  await vm.sh(`sed -i.shipped 's/ agent --dir/ agent --max-runs 1 --dir/' ${unit}`);
  expect((await only(sh(mesh, "vm", await lineFor()))).stderr).toContain("is not the unit that muster ships");
  await vm.sh(`mv ${unit}.shipped ${unit}; test ! -e /opt/muster-agent`);
});

test("if the new agent does not come online, the released one is put back", async () => {
  await addRelease(mesh, "2.0.0", { carriesNode: true, ...broken.crashes });
  expect(await only(sh(mesh, "vm", await lineFor("--release", "2.0.0")))).toMatchObject({
    status: "failed",
    stdout: expect.stringContaining("put /etc/systemd/system/muster-agent.service back"),
  });
  expect(await member()).toMatchObject({ online: true, version: "0.1.0" });
});

test("the line, run as a job, makes it an agent that keeps its identity and its limits, and upgrades itself", async () => {
  const { uid } = await member();
  expect(await only(sh(mesh, "G@muster_version:0.1.0", await lineFor()))).toMatchObject({
    status: "succeeded",
    stdout: expect.stringContaining("vm is online"),
  });
  expect(await member()).toMatchObject({ uid, version });
  expect((await only(mesh.client.run("vm", "test.ping"))).reason).toBe("not_allowed");
  await addRelease(mesh, "1.0.0", { carriesNode: true });
  expect((await only(mesh.client.upgrade("vm", { version: "1.0.0", trialMs: patienceMs }))).status).toBe("succeeded");
});
