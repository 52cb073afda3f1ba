import { copyFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { ContextLost } from "../../packages/agent/src/contexts/wire/errors.ts";
import { boxHop, Gateway, never, sshHop } from "../support/contexts.ts";
import { scratchDir } from "../support/muster.ts";
import { freePort } from "../support/network.ts";
import { isRunning, until } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";
import { Sshd } from "../support/sshd.ts";

await uses("python3", "ssh", "sshd");

describe("ssh", () => {
  const dir = scratchDir();
  let sshd: Sshd;
  beforeAll(async () => {
    sshd = await Sshd.start(dir);
  });
  afterEach(() => sshd.setProfile(""));
  afterAll(async () => {
    await sshd.stop();
    rmSync(dir, { recursive: true });
  });

  test("fifty at once share a login, chains share their beginning, and a discriminator forces another", async () => {
    const gateway = new Gateway();
    const before = sshd.logins;
    sshd.setProfile(`PATH=${process.env.PATH}`);
    const pids = await Promise.all(
      Array.from({ length: 50 }, (_, i) => gateway.pidOf([sshHop(sshd, { name: `n${i}` })])),
    );
    pids.push(await gateway.pidOf([sshHop(sshd), sshHop(sshd)]));
    pids.push(await gateway.pidOf([sshHop(sshd, { discriminator: "2" })]));
    expect(new Set(pids).size).toBe(3);
    await until("the log", () => sshd.logins - before >= 3);
    expect(sshd.logins - before).toBe(3);
    gateway.pool.close();
    await until("all to end", () => !pids.some(isRunning));
  });

  test("a banner and a chatty profile do no harm", async () => {
    sshd.setBanner("Permission denied (password) to strangers\n");
    sshd.setProfile("echo '[hi]'; echo oh >&2; seq 30000; printf '{hi}'");
    expect(await new Gateway().sh([sshHop(sshd)], "echo clean")).toMatchObject({
      code: 0,
      stdout: "clean\n",
      stderr: "",
    });
  });

  test("paths with spaces, quotes and % stay text", async () => {
    const gateway = new Gateway();
    const odd = `a b'"%h\\!$x`;
    const [identityFile, knownHostsFile] = [join(gateway.dir, `${odd}.key`), join(gateway.dir, `${odd}.hosts`)];
    copyFileSync(sshd.identityFile, identityFile);
    copyFileSync(sshd.knownHostsFile, knownHostsFile);
    const python = gateway.addProgram(odd, 'exec python3 "$@"');
    expect(await gateway.sh([sshHop(sshd, { identityFile, knownHostsFile, python })], "true")).toMatchObject({
      code: 0,
    });
  });

  test.each(["RemoteCommand tmux attach", "SessionType none", "StdinNull yes", "ForkAfterAuthentication yes"])(
    "overrides a host's %s",
    async (setting) => {
      const gateway = new Gateway();
      writeFileSync(join(gateway.dir, "config"), `${setting}\n`);
      gateway.addProgram("ssh", `exec ${await program("ssh")} -F ${gateway.dir}/config "$@"`);
      expect(await gateway.sh([sshHop(sshd)], "echo in")).toMatchObject({ code: 0, stdout: "in\n" });
    },
  );

  test("forwards nothing, whatever a host's settings ask for", async () => {
    const gateway = new Gateway();
    const settings = ["ForwardAgent", "ForwardX11", "Tunnel", "GSSAPIDelegateCredentials"];
    const config = [...settings.map((name) => `${name} yes`), `DynamicForward 127.0.0.1:${await freePort()}`];
    writeFileSync(join(gateway.dir, "config"), `${config.join("\n")}\n`);
    const ssh = `${await program("ssh")} -F ${gateway.dir}/config`;
    // With -G, ssh prints the settings that it would use.
    const wrapper = gateway.addProgram("ssh", `${ssh} -G "$@" > "$0.settings"; exec ${ssh} "$@"`);
    expect(await gateway.sh([sshHop(sshd)], "true")).toMatchObject({ code: 0 });
    const inForce = readFileSync(`${wrapper}.settings`, "utf8");
    for (const name of settings) expect(inForce).toMatch(new RegExp(`^${name} (no|false)$`, "im"));
    expect(inForce).not.toMatch(/^dynamicforward/m);
  });

  test("does without the settings that an older ssh does not know", async () => {
    const gateway = new Gateway();
    const refusal = "command-line: line 0: Bad configuration option: sessiontype";
    const older = `case "$*" in *SessionType*) echo "${refusal}" >&2; exit 255;; esac`;
    gateway.addProgram("ssh", `${older}; exec ${await program("ssh")} "$@"`);
    expect(await gateway.sh([boxHop(), sshHop(sshd)], "echo in")).toMatchObject({ code: 0, stdout: "in\n" });
  });

  test("a connection that drops loses the run, which the far side ends", async () => {
    const gateway = new Gateway();
    gateway.addProgram("ssh", `echo $$ > "$0.pid"; exec ${await program("ssh")} "$@"`);
    const run = await gateway.begin([sshHop(sshd)]);
    const exit = run.sh("echo $$; exec sleep 60");
    const pids = await run.pids();
    const client = Number(readFileSync(join(gateway.dir, "bin/ssh.pid"), "utf8"));
    expect(client).toBeGreaterThan(1);
    process.kill(client, "SIGKILL");
    await expect(exit).rejects.toThrow(ContextLost);
    await until("the command to end", () => !pids.some(isRunning));
  });

  test("a failure says which hop and why", async () => {
    const gateway = new Gateway();
    const other = await Sshd.start(join(gateway.dir, "other"), { config: ["PasswordAuthentication yes"] });
    onTestFinished(() => other.stop());
    const why = (hop: ReturnType<typeof sshHop>) =>
      gateway.pool.lease([boxHop(), hop], never).catch((error) => error.message);
    const changed = join(gateway.dir, "changed");
    writeFileSync(changed, readFileSync(other.knownHostsFile, "utf8").replace(`:${other.port}`, `:${sshd.port}`));

    expect(await why(sshHop(sshd, { knownHostsFile: changed }))).toContain(
      `cannot open hop 2 of 2, far (ssh ${sshd.user}@127.0.0.1:${sshd.port}): the host key has changed`,
    );
    expect(await why(sshHop(sshd, { knownHostsFile: other.knownHostsFile }))).toContain("the host key is unknown");
    expect(await why(sshHop(sshd, { identityFile: other.identityFile }))).toContain("the login was refused");
    expect(await why(sshHop(other, { identityFile: sshd.identityFile }))).toContain("it wants a password");
    expect(await why(sshHop(sshd, { python: "python0" }))).toContain("there is no Python: python0 was not found");
    await other.stop();
    expect(await why(sshHop(other))).toContain("the connection was refused");
  });

  test("a name that begins with - is never an option", async () => {
    const gateway = new Gateway();
    const name = `-oProxyCommand=touch ${gateway.dir}/ran`;
    const user = { method: "user", name: "u", user: name } as const;
    for (const hop of [sshHop(sshd, { host: name }), sshHop(sshd, { user: name }), boxHop(name), user]) {
      await expect(gateway.pool.lease([hop], never)).rejects.toThrow('begins with "-"');
    }
    expect(existsSync(join(gateway.dir, "ran"))).toBe(false);
  });
});

describe("containers", () => {
  test.each([
    ["docker", "exec -i --user=app:staff -- box python3 -I -c"],
    ["podman", "exec -i --detach-keys= --user=app:staff -- box python3 -I -c"],
  ])("%s is given: %s", async (method, words) => {
    const gateway = new Gateway();
    expect(await gateway.sh([boxHop("box", { method, user: "app:staff" })], "echo in")).toMatchObject({
      stdout: "in\n",
    });
    const args = readFileSync(join(gateway.dir, "bin", `${method}.args`), "utf8").split("\n");
    expect(args.slice(0, -2)).toEqual(words.split(" "));
  });

  test("the agent's secrets reach neither the engine nor a command", async () => {
    const gateway = new Gateway();
    const secrets = ["MUSTER_JOIN", "OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"];
    for (const name of secrets) vi.stubEnv(name, "s3cr3t");
    vi.stubEnv("OTEL_EXPORTER_OTLP_ENDPOINT", "https://agent:s3cr3t@collector.invalid");
    vi.stubEnv("OTEL_SERVICE_NAME", "kept");
    for (const hop of [boxHop(), { method: "self", name: "here" } as const]) {
      const { stdout } = await gateway.sh([hop], "env");
      expect([stdout.includes("s3cr3t"), stdout.includes("OTEL_SERVICE_NAME=kept")]).toEqual([false, true]);
    }
  });

  test("those who wait for one failing hop each hear of it under their own names", async () => {
    const { pool } = new Gateway();
    const chains = [[boxHop("absent", { name: "x" })], [boxHop("absent", { name: "y" }), boxHop()]];
    expect(await Promise.all(chains.map((hops) => pool.lease(hops, never).catch((error) => error.message)))).toEqual([
      expect.stringContaining("hop 1 of 1, x (docker absent): there is no such container"),
      expect.stringContaining("hop 1 of 2, y (docker absent): there is no such container"),
    ]);
  });

  test.each([
    [`exec python3 -c "import sys; sys.version_info = (3, 5, 2); $3"`, "its Python is too old: 3.5, and 3.6 is needed"],
    ["echo 'Unknown option: -I' >&2; exit 2", "its Python is too old"],
    [`echo 'exec: "odd": executable file not found in $PATH'; exit 126`, "there is no Python: odd was not found"],
    ["printf 'go \\033[2Jaway' >&2; exit 3", "it ended with status 3 before Python started (go  [2Jaway)"],
    ["exec yes", "it printed more than 1 MiB"],
  ])("explains a far side that does: %s", async (script, reason) => {
    const gateway = new Gateway();
    gateway.addProgram("odd", script);
    await expect(gateway.pool.lease([boxHop("box", { python: "odd" })], never)).rejects.toThrow(reason);
  });

  test("says that the program is missing", async () => {
    const gateway = new Gateway();
    vi.stubEnv("PATH", gateway.dir);
    await expect(gateway.pool.lease([boxHop()], never)).rejects.toThrow("docker is not installed");
  });
});
