import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { beforeAll, expect, test } from "vitest";
import { Marker, only, sh, sharedMesh } from "../support/fixtures.ts";
import { freePort, TcpProxy } from "../support/network.ts";
import type { Process } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { outsideCertificate, startNginx, startTinyproxy } from "../support/servers.ts";

await uses("nginx", "tinyproxy");

const [webSocketPort, front, proxyPort] = [await freePort(), await freePort(), await freePort()];
const mesh = sharedMesh({ serve: ["--websocket-listen", `127.0.0.1:${webSocketPort}`] });
const url = `wss://127.0.0.1:${front}/muster`;
let proxy: Process;
let trust: NodeJS.ProcessEnv;

beforeAll(async () => {
  await startNginx(mesh(), front, webSocketPort);
  proxy = await startTinyproxy(mesh(), proxyPort);
  trust = { NODE_EXTRA_CA_CERTS: (await outsideCertificate(mesh())).ca, NO_PROXY: "", no_proxy: "", https_proxy: "" };
});

const through = (login: string) => ({ ...trust, HTTPS_PROXY: `http://${login}@127.0.0.1:${proxyPort}` });

test.each([
  ["wss", () => trust, () => url, 0],
  ["proxy", () => through("me:secret"), () => mesh().address, 1],
  ["both", () => through("me:secret"), () => url, 1],
  ["no-proxy", () => ({ ...through("me:wrong"), NO_PROXY: "example.com,127.0.0.1" }), () => mesh().address, 0],
])("an agent joins, runs, fetches and carries a tunnel over %s", async (id, env, server, proxied) => {
  const connects = () => proxy.stdout.match(/CONNECT 127/g)?.length ?? 0;
  const before = connects();
  mesh().env = env();
  const agent = await mesh().startAgent(id, "--server", server());
  expect((await only(sh(mesh(), id, "echo $MUSTER_MEMBER_ID"))).stdout).toBe(`${id}\n`);
  const [source, copy] = [join(mesh().root, "source"), join(mesh().root, id)];
  writeFileSync(source, randomBytes(3_000_000));
  expect((await only(mesh().client.push(id, source, copy))).status).toBe("succeeded");
  expect(readFileSync(copy).equals(readFileSync(source))).toBe(true);
  const echoed = await buffer((await mesh().client.tunnels.exec(id, ["cat"])).end(readFileSync(source)));
  expect(echoed.equals(readFileSync(source))).toBe(true);
  await expect.poll(() => Math.sign(connects() - before)).toBe(proxied);
  expect(agent.stderr).not.toContain("secret");
  await agent.stop("SIGKILL");
  await mesh().untilOnline(id, false);
});

test.each([
  ["a wrong login", () => through("me:wrong"), url, /the proxy answered 40[17]/],
  ["a wrong login with a bare percent sign", () => through("me:100%"), url, /the proxy answered 40[17]/],
  ["a wrong path", () => trust, url.replace("muster", "other"), /404/],
  ["a front that is not trusted", () => ({}), url, /certificate/],
])("%s is named as the cause", async (_name, env, server, cause) => {
  mesh().env = env();
  expect(await mesh().spawnAgent("refused", "--server", server).finished).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(cause),
  });
});

test("an agent with several addresses fails over in mid-job", async () => {
  const tcpProxy = await TcpProxy.to(mesh().ports.publisher);
  mesh().env = trust;
  const agent = await mesh().startAgent(
    "roving",
    "--server",
    `${tcpProxy.address},127.0.0.1:${await freePort()},${url}`,
  );
  const [started, gate] = [new Marker(mesh()), new Marker(mesh())];
  const job = sh(mesh(), "roving", `${started.add()}; ${gate.wait}; echo done`);
  await started.untilLines();
  tcpProxy.close();
  await agent.prints(/"server":"wss:[^"]+","msg":"connected"/);
  gate.open();
  expect(await only(job)).toMatchObject({ status: "succeeded", stdout: "done\n" });
});
