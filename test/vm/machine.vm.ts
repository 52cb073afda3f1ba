// What the other files here take for granted.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestMesh } from "../support/test-mesh.ts";
import { Vm } from "./vm.ts";

let mesh: TestMesh;
let vm: Vm;

beforeAll(async () => {
  mesh = await TestMesh.start({ web: true });
  vm = await Vm.boot(mesh);
});

afterAll(async () => {
  await vm?.stop();
  await mesh?.stop();
});

test("the guest runs systemd, and has no Node, no Python and no CAs", async () => {
  expect(await vm.sh("systemctl is-system-running --wait")).toBe("running");
  const found = await vm.run("command -v node || command -v python3 || ls /etc/ssl/certs/ca-certificates.crt");
  expect(found).toMatchObject({ code: 2, stdout: "" });
});

test("the guest reaches the mesh at the addresses that it gives out, and not the host's other ports", async () => {
  expect(JSON.parse(await vm.until(`curl -fsS ${mesh.webUrl}/healthz`))).toEqual({ status: "serving" });
  const ca = await vm.put(`${mesh.dir}/ca.pem`);
  expect(await vm.sh(`curl -sS --cacert ${ca} -o /dev/null -w '%{http_version}' https://${mesh.address}`)).toBe("2");
  // But for `restrict`, qemu would take this address to the host's loopback.
  const redis = await vm.run(`curl -s --connect-timeout 5 -w '%{num_connects}' 10.0.2.2:${mesh.redis.port}`);
  expect(redis.stdout).toBe("0");
});

test("a large file arrives whole", async () => {
  const path = await vm.put(process.execPath, "/var/tmp/large");
  const sha256 = createHash("sha256").update(readFileSync(process.execPath)).digest("hex");
  expect(await vm.sh(`sha256sum <${path}; rm ${path}`)).toBe(`${sha256}  -`);
});

test("a power cut loses what was not on the disk, and a reboot keeps it", async () => {
  await vm.sh("echo kept >/root/synced; sync; echo lost >/root/cached");
  await vm.cutPower();
  expect((await vm.run("cat /root/synced /root/cached")).stdout).toBe("kept\n");
  await vm.sh("echo kept >/root/cached");
  await vm.reboot();
  expect(await vm.sh(`cat /root/cached; curl -fsS -o /dev/null ${mesh.webUrl}/healthz`)).toBe("kept");
});
