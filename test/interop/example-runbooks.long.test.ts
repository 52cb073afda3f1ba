// The drift check is in test/e2e/schedules.test.ts.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { clientAs } from "../support/automation.ts";
import { Marker, only, sh, sharedMesh } from "../support/fixtures.ts";
import { musterPath } from "../support/muster.ts";
import { freePort } from "../support/network.ts";
import { cleanEnv, Process, until } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";

await uses("haproxy", "python3", "curl");

const mesh = sharedMesh({ serve: ["--grace", "1s"] });

/** Returns a PATH on which these scripts come first. */
function pathWith(folder: string, scripts: Record<string, string>): string {
  const bin = join(mesh().root, folder);
  mkdirSync(bin);
  for (const [name, script] of Object.entries(scripts))
    writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return `${bin}:${process.env.PATH}`;
}

/** A web server that is rude about restarts: it cuts its connections, and is away for a moment. */
class Shop {
  version = "1.0.0";
  served = 0;
  #server: Server;

  constructor(port: number) {
    this.port = port;
  }

  async start(): Promise<void> {
    this.#server = createServer(async (request, response) => {
      const [, verb, version] = request.url.split("/");
      if (verb === "install") response.end(() => this.#restart(version));
      else if (verb === "version") response.writeHead(this.version === "6.6.6" ? 500 : 200).end(`${this.version}\n`);
      else {
        await sleep(60);
        this.served++;
        response.writeHead(this.version === "6.6.6" ? 500 : 200).end(this.version);
      }
    });
    await once(this.#server.listen(this.port, "127.0.0.1"), "listening");
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }

  async #restart(version: string): Promise<void> {
    this.stop();
    await sleep(300);
    this.version = version;
    await this.start();
  }
}

test("the rolling deploy drops no request behind haproxy, whether the release is good or bad", async () => {
  const { client, root } = mesh();
  const ids = ["web-1", "web-2", "web-3"];
  const shops = await Promise.all(ids.map(async () => new Shop(await freePort())));
  await Promise.all(shops.map((shop) => shop.start()));
  onTestFinished(() => shops.forEach((shop) => void shop.stop()));
  const [port, socket] = [await freePort(), join(root, "haproxy.sock")];
  // With no retries and no health checks, only the runbook keeps a request from a shop that is away.
  const config = `global\n maxconn 200\n stats socket ${socket} level admin
defaults\n mode http\n retries 0\n timeout connect 5s\n timeout client 1m\n timeout server 1m
listen shop\n bind 127.0.0.1:${port}\n balance roundrobin\n${ids.map((id, i) => ` server ${id} 127.0.0.1:${shops[i].port}\n`).join("")}`;
  writeFileSync(join(root, "haproxy.cfg"), config);
  mesh().track(new Process(await program("haproxy"), ["-db", "-f", join(root, "haproxy.cfg")]));
  await until("haproxy", () => existsSync(socket));
  const PATH = pathWith("shop", { shopctl: 'curl -sS "127.0.0.1:$SHOP_PORT/$1/$2"' });
  const starting = ["lb-1", ...ids].map((id, i) => {
    mesh().env = { PATH, HAPROXY_SOCKET: socket, SHOP_PORT: String(shops[i - 1]?.port), no_proxy: "*" };
    return mesh().startAgent(id);
  });
  await Promise.all(starting);
  for (const [i, id] of ids.entries()) await client.label(id, { role: "web", port: String(shops[i].port) });
  await client.runbooks.add("examples/runbooks/deploy.yml");

  const answers: string[] = [];
  let isOver = false;
  const load = Array.from({ length: 8 }, async () => {
    while (!isOver) {
      const answer = fetch(`http://127.0.0.1:${port}/`).then(async (response) =>
        response.ok ? response.text() : `${response.status}`,
      );
      answers.push(await answer.catch(String));
    }
  });
  const deploy = (version: string) => client.runbooks.run("deploy", { parameters: { version } }).finished();
  try {
    await until("some load", () => answers.length > 20);
    expect(await deploy("2.0.0")).toMatchObject({ state: "succeeded" });
    expect(await deploy("6.6.6")).toMatchObject({ state: "failed", counts: { failed: 1, skipped: 2 } });
    const before = shops.map(({ served }) => served);
    await until("every shop to be back in the balancer", () => shops.every(({ served }, i) => served > before[i]));
  } finally {
    isOver = true;
    await Promise.all(load);
  }
  expect(new Set(answers)).toEqual(new Set(["1.0.0", "2.0.0"]));
  expect(shops.map(({ version }) => version)).toEqual(["2.0.0", "2.0.0", "2.0.0"]);
});

test("patching goes on after the reboot that it asked for, though the mesh restarts meanwhile", async () => {
  const { client, root } = mesh();
  const [ran, rebooting] = [new Marker(mesh()), new Marker(mesh())];
  const PATH = pathWith("patch", {
    "apt-get": `${ran.add("apt-get $2")}; touch /run/reboot-required`,
    reboot: `${ran.add("reboot")}; echo $$ > ${rebooting.path}; exec sleep 100`,
    systemctl: ran.add("systemctl"),
  });
  /** Each boot has a mount namespace of its own, with a new boot id and an empty /run. */
  async function boot(): Promise<Process> {
    writeFileSync(join(root, "boot-id"), `${randomUUID()}\n`);
    const mounts = `mount --bind ${root}/boot-id /proc/sys/kernel/random/boot_id; mount -t tmpfs none /run; exec "$@"`;
    const agent = [
      process.execPath,
      musterPath,
      "agent",
      "--dir",
      mesh().agentDir("db-1"),
      "--id",
      "db-1",
      "--join",
      mesh().joinToken,
    ];
    const machine = mesh().track(
      new Process("unshare", ["--map-root-user", "--mount", "sh", "-ec", mounts, "sh", ...agent], {
        env: cleanEnv({ PATH }),
      }),
    );
    await machine.prints(/"msg":"connected"/);
    return machine;
  }
  const machine = await boot();
  // The real ones must never run.
  const found = await only(sh(mesh(), "db-1", "for name in apt-get reboot systemctl; do command -v $name; done"));
  expect(found.stdout).toBe(["apt-get", "reboot", "systemctl"].map((name) => `${root}/patch/${name}\n`).join(""));
  await client.label("db-1", { env: "prod" });
  await client.runbooks.add("examples/runbooks/patch.yml");

  const handle = client.runbooks.run("patch");
  await (await clientAs(mesh(), { name: "approver", role: "operator" })).executions.approve(await handle.id);
  const pid = Number((await rebooting.untilLines())[0]);
  expect(pid).toBeGreaterThan(1);
  await Promise.all([machine.stop("SIGKILL"), mesh().services.get("all").stop("SIGKILL")]);
  process.kill(pid, "SIGKILL");
  await mesh().startService("all");
  mesh().agents.set("db-1", await boot());
  expect((await handle.results()).map(({ step, status }) => `${step} ${status}`)).toEqual(
    ["upgrade", "needed", "reboot", "healthy"].map((step) => `${step} succeeded`),
  );
  expect(ran.lines).toEqual(["apt-get update", "apt-get dist-upgrade", "reboot", "systemctl"]);
});
