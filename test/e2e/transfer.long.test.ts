import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "@muster/client";
import { sha256Of } from "@muster/transfer";
import { describe, expect, onTestFinished, test } from "vitest";
import { only, sharedMesh } from "../support/fixtures.ts";
import { TcpProxy } from "../support/network.ts";
import { until } from "../support/process.ts";
import { TestMesh } from "../support/test-mesh.ts";
import { describeTree, scratchFiles } from "../support/trees.ts";

const MiB = 2 ** 20;
const mesh = sharedMesh({ agents: ["a", "b"] });
const { scratch, file } = scratchFiles(mesh);

test("a folder of 10,000 small files takes a handful of uploads", async () => {
  const [source, into] = [scratch(), scratch()];
  for (let i = 0; i < 10_000; i++) {
    mkdirSync(join(source, `d${i % 100}`), { recursive: true });
    writeFileSync(join(source, `d${i % 100}`, `f${i}`), `file ${i}`);
  }
  const uploads = () => mesh().logs.match(/stored a content/g)?.length ?? 0;
  const before = uploads();
  expect((await only(mesh().client.push("a", source, `${into}/copy`))).value).toMatchObject({ written: 10_000 });
  expect(describeTree(`${into}/copy`)).toEqual(describeTree(source));
  expect(uploads() - before).toBeLessThanOrEqual(5);
});

describe("on the wire", () => {
  async function throughCables(id: string) {
    const [near, far] = [await TcpProxy.to(mesh().ports.publisher), await TcpProxy.to(mesh().ports.publisher)];
    const client = await connect({ dir: mesh().dir, server: near.address });
    await mesh().startAgent(id, "--server", far.address);
    onTestFinished(async () => {
      await client.close();
      near.close();
      far.close();
    });
    return { near, far, client };
  }

  test("text is compressed, and a content is uploaded once", async () => {
    const { near, far, client } = await throughCables("thrifty");
    const source = file("the same line again\n".repeat(MiB));
    await client.push("L@thrifty,a,b", source, join(scratch(), "copy")).results();
    await only(client.push("thrifty", source, join(scratch(), "copy")));
    expect(Math.max(near.forwardedBytes, far.forwardedBytes)).toBeLessThan(MiB);

    const noise = file(randomBytes(4 * MiB));
    for (const target of ["a", "b", "thrifty"]) await only(client.push(target, noise, join(scratch(), "copy")));
    expect(near.forwardedBytes).toBeLessThan(6 * MiB);
  });

  test.each(["push", "pull"])("a %s that is cut on both legs goes on where it stopped", async (verb) => {
    const { near, far, client } = await throughCables(verb);
    const content = randomBytes(60 * MiB);
    const into = scratch();
    near.cutAtBytes = far.cutAtBytes = 45 * MiB;
    const result = await only(
      verb === "push" ? client.push(verb, file(content), `${into}/`) : client.pull(verb, file(content), into),
    );
    expect(sha256Of(readFileSync(result.value.path))).toBe(sha256Of(content));
    // Starting again would take 105 MiB.
    for (const tcpProxy of [near, far])
      expect([tcpProxy.cutAtBytes, tcpProxy.forwardedBytes < 85 * MiB]).toEqual([Number.POSITIVE_INFINITY, true]);
  });

  test("cancelling during the upload publishes nothing", async () => {
    const before = await mesh().client.jobs({ limit: 1 });
    const job = mesh().client.push("a", file(randomBytes(20 * MiB)), join(scratch(), "copy"), {
      onProgress: () => void job.cancel().catch(() => {}),
    });
    await expect(job.id).rejects.toMatchObject({ code: "CANCELLED" });
    expect(await mesh().client.jobs({ limit: 1 })).toEqual(before);
  });
});

test("a content is deleted after the retention time, but never while a job may need it", async () => {
  const brief = await TestMesh.start({ agents: ["here", "away"], serve: ["--retention", "4s"] });
  onTestFinished(() => brief.stop());
  await brief.agents.get("away")?.stop();
  const stored = () =>
    readdirSync(join(brief.dir, "file"), { recursive: true, encoding: "utf8" }).flatMap(
      (path) => path.match(/[0-9a-f]{64}$/) ?? [],
    );
  const copy = join(scratch(), "copy");
  const waiting = brief.client.push("away", file("needed"), copy, { waitOnlineMs: 600_000 });
  await waiting.id;
  const unused = await brief.client.upload(file("unused"));
  await only(brief.client.pull("here", file("pulled"), scratch()));

  await until(
    "the unused to go",
    () => !stored().includes(unused) && !stored().includes(sha256Of(Buffer.from("pulled"))),
  );
  await brief.startAgent("away");
  expect([(await only(waiting)).status, readFileSync(copy, "utf8")]).toEqual(["succeeded", "needed"]);
  await until("the rest to go", () => stored().length === 0);
});
