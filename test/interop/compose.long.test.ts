import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type ComposeService, type ComposeServices, readComposeFile, shareNetwork } from "../support/compose-file.ts";
import { ComposeProcesses } from "../support/compose-processes.ts";
import { postJson } from "../support/http.ts";
import { jsonLines, startMuster } from "../support/muster.ts";
import { runToEnd } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";

await uses("docker-compose", "haproxy", "redis-server");

let services: ComposeServices;

const those = (match: (service: ComposeService) => unknown): string[] =>
  Object.keys(services)
    .filter((name) => match(services[name]))
    .sort();

const mounting = (volume: string): string[] => those(({ volumes }) => volumes.some(({ source }) => source === volume));

beforeAll(async () => {
  services = await readComposeFile();
});

describe("the compose file", () => {
  test("publishes the publisher's ports alone: gRPC on loopback unless told otherwise, and the console always there", async () => {
    expect(those(({ ports }) => ports)).toEqual(["publisher"]);
    const web = { host_ip: "127.0.0.1", published: "7440", target: 7440 };
    expect(services.publisher.ports).toMatchObject([{ host_ip: "127.0.0.1", published: "7443", target: 7443 }, web]);

    const open = await readComposeFile({ MUSTER_BIND: "0.0.0.0", MUSTER_PORT: "443", MUSTER_HOST: "mesh.example.com" });
    expect(open.publisher.ports).toMatchObject([{ host_ip: "0.0.0.0", published: "443", target: 7443 }, web]);
    expect(open.init.command.join(" ")).toContain("--host mesh.example.com publisher --port 443");
  });

  test("gives each service's folder to that service and to init alone", () => {
    for (const name of ["automation", "context", "file", "job-result", "publisher"]) {
      expect(mounting(name)).toEqual([name, "init"].sort());
    }
    expect(those(({ volumes }) => volumes.some(({ type }) => type !== "volume"))).toEqual([]);
  });

  test("lets an agent reach neither Redis nor any service but the publisher", () => {
    expect(those((service) => shareNetwork(service, services.agent))).toEqual(["admit", "agent", "publisher"]);
    expect(those((service) => shareNetwork(service, services.redis))).toEqual([
      "automation",
      "context",
      "file",
      "job-result",
      "redis",
    ]);
  });

  test("has an override with replicas behind a balancer, on the user's own Redis and S3", async () => {
    const stores = { MUSTER_REDIS: "redis+sentinel://s1,s2/main", MUSTER_S3: "s3://files" };
    const scaled = await readComposeFile(stores, "deploy/compose/scale.yml");
    expect(Object.keys(scaled).filter((name) => scaled[name].ports?.length)).toEqual(["balancer"]);
    expect(scaled).not.toHaveProperty("redis");
    for (const name of ["automation", "context", "file", "job-result", "publisher"])
      expect(scaled[name].deploy).toMatchObject({ replicas: 2 });
    expect(scaled.file.environment).toMatchObject({ ...stores, MUSTER_CONTEXT_ADDRESS: "balancer:7444" });
    await expect(readComposeFile({}, "deploy/compose/scale.yml")).rejects.toThrow(/set MUSTER_(REDIS|S3) to/);
    expect((await runToEnd(await program("haproxy"), ["-c", "-f", "deploy/compose/haproxy.cfg"])).code).toBe(0);
  });

  test("passes a CA for Redis, and a session token for S3, if there are any", async () => {
    const stores = { MUSTER_REDIS: "rediss://redis.example", MUSTER_S3: "s3://files" };
    const more = { MUSTER_REDIS_CA_FILE: "./ca/redis.pem", AWS_SESSION_TOKEN: "brief" };
    const [plain, full] = await Promise.all(
      [stores, { ...stores, ...more }].map((variables) => readComposeFile(variables, "deploy/compose/scale.yml")),
    );
    for (const name of ["automation", "context", "file", "job-result"]) {
      const target = full[name].environment?.MUSTER_REDIS_CA_FILE;
      expect(full[name].volumes).toContainEqual(expect.objectContaining({ source: resolve("ca/redis.pem"), target }));
      expect(full[name].volumes).toContainEqual(expect.objectContaining({ source: name }));
      expect(plain[name].environment?.MUSTER_REDIS_CA_FILE).toBe("");
    }
    expect(full.file.environment?.AWS_SESSION_TOKEN).toBe("brief");
  });

  test("runs nothing as root, and has the image own each folder that a volume is mounted on", () => {
    const dockerfile = readFileSync("Dockerfile", "utf8");
    expect(dockerfile).toMatch(/^USER 10001:10001\nENV MUSTER_DIR=\/var\/lib\/muster$/m);
    expect(those(({ user, build }) => user || !build)).toEqual(["redis"]);
    expect(services.redis.user).toBe("redis");

    const owned = /install -d -o muster.*?[^\\]\n/s.exec(dockerfile)?.[0].split(/\s+/);
    for (const name of those(({ build }) => build)) {
      for (const { target } of services[name].volumes) expect(owned).toContain(target);
    }
  });
});

describe("its commands, as plain processes", () => {
  let project: ComposeProcesses;
  let host: string;

  const muster = (...args: string[]) => startMuster(["--dir", host, ...args]).finished;

  /** Checks that the mesh has these agents and no others, and that a job runs on them all. */
  async function expectAgents(count: number): Promise<void> {
    const ids = Array.from({ length: count }, (_, i) => `agent-${i + 1}`);
    // At once, as `up --wait` has returned.
    expect(jsonLines((await muster("agents", "--json")).stdout)).toMatchObject(ids.map((id) => ({ id, online: true })));
    const { code, stdout } = await muster("sh", "*", "--json", 'printf "$MUSTER_MEMBER_ID"');
    expect(
      jsonLines(stdout)
        .map(({ stdout }) => stdout)
        .sort(),
    ).toEqual(ids);
    expect(code).toBe(0);
  }

  const read = (volume: string, path: string): string => readFileSync(join(project.volume(volume), path), "utf8");

  /** The services that mount a volume in which this text is found. */
  function seeing(secret: string): string[] {
    const holds = (volume: string): boolean =>
      readdirSync(project.volume(volume), { recursive: true, withFileTypes: true }).some(
        (entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name), "utf8").includes(secret),
      );
    return those(({ volumes }) => volumes.some(({ source }) => holds(source)));
  }

  beforeAll(async () => {
    project = await ComposeProcesses.create();
    host = join(project.root, "host");
    mkdirSync(host);
    await project.up();
  });

  afterAll(async () => {
    await project.down();
    rmSync(project.root, { recursive: true });
  });

  test("hand the host its credentials with the documented command, and run a job on three agents", async () => {
    const [, service, inside, outside] =
      /^docker compose run .* -T (\w+) (.+) \| (.+)$/m.exec(readFileSync("docs/deploy.md", "utf8")) ?? [];
    const archive = await project.run(service, inside.split(" "));
    const unpacked = await runToEnd(
      "sh",
      ["-c", `printf %s "$1" | base64 -d | ${outside}`, "sh", btoa(archive.stdout)],
      {
        cwd: host,
      },
    );
    expect(unpacked).toMatchObject({ code: 0, stderr: "" });
    expect(readdirSync(host).sort()).toEqual(["ca.pem", "client.json"]);
    expect(statSync(join(host, "client.json")).mode & 0o777).toBe(0o600);

    await expectAgents(3);
    expect(new Set([1, 2, 3].map((n) => read("agents", `agent-${n}/key.pem`))).size).toBe(3);
  });

  test("serve the console, with a link that signs in", async () => {
    const { origin, hash } = new URL((await muster("console", "--print")).stdout);
    expect(origin).toMatch(/^http:\/\/localhost:\d+$/);
    expect(await (await fetch(origin)).text()).toContain("<title>muster</title>");
    expect(await postJson(origin, "SignIn", { link: hash.split("=")[1] })).toMatchObject({
      session: { name: "admin" },
    });
  });

  test("carry a file through the file service", async () => {
    const copy = join(project.root, "copy");
    expect(await muster("push", "agent-1", "LICENSE", copy)).toMatchObject({ code: 0 });
    expect(readFileSync(copy, "utf8")).toBe(readFileSync("LICENSE", "utf8"));
  });

  test("run a runbook", async () => {
    const path = join(project.root, "hello.yml");
    writeFileSync(path, "name: hello\ntarget: agent-1\nsteps:\n  - sh: echo hello\n");
    expect(await muster("runbook", "add", path)).toMatchObject({ code: 0 });
    expect(jsonLines((await muster("runbook", "run", "hello", "--json")).stdout)).toMatchObject([
      { stdout: "hello\n" },
    ]);
  });

  test("leave each secret only where it is needed", async () => {
    await project.down();
    expect(seeing(read("context", "ca.key"))).toEqual(["context", "init"]);
    expect(seeing(JSON.parse(read("admin", "client.json")).token)).toEqual(["admit", "init"]);
    expect(seeing(read("redis-secret", "password").trim())).toEqual([
      "automation",
      "context",
      "file",
      "init",
      "job-result",
      "redis",
    ]);
  });

  test("fail their health checks while they are down", async () => {
    const checked = those(({ healthcheck }) => healthcheck);
    expect(checked).toEqual(["agent", "automation", "context", "file", "job-result", "publisher", "redis"]);
    for (const name of checked) expect(await project.isHealthy(name), name).toBe(false);
  });

  test("come back after down with the same credentials, jobs and members", async () => {
    await project.up();
    expect(jsonLines((await muster("job", "list", "--json")).stdout)).toHaveLength(3);
    await expectAgents(3);
  });

  test("have Redis ask for a generated password, and keep every write", async () => {
    const password = read("redis-secret", "password").trim();
    const redis = async (...args: string[]) =>
      (await project.run("redis", ["redis-cli", "-p", "6379", ...args])).stdout;
    expect(password).toMatch(/^[0-9a-f]{64}$/);
    expect(await redis("ping")).toContain("NOAUTH");
    const wanted = { appendonly: "yes", appendfsync: "always", "maxmemory-policy": "noeviction" };
    for (const [name, value] of Object.entries(wanted)) {
      expect(await redis("-a", password, "config", "get", name)).toBe(`${name}\n${value}\n`);
    }
  });

  test("add agents later, when the first join token no longer works", async () => {
    expect(await muster("token", "revoke", "compose-agents")).toMatchObject({ code: 0 });
    await project.up({ agent: 5 });
    await expectAgents(5);
  });

  test("let an agent that was removed join again as a new machine", async () => {
    const key = read("agents", "agent-4/key.pem");
    await project.down();
    await project.up();
    expect(await muster("remove", "agent-[45]", "--yes")).toMatchObject({ code: 0 });
    await project.up({ agent: 4 });
    await expectAgents(4);
    expect(read("agents", "agent-4/key.pem")).not.toBe(key);
  });
});
