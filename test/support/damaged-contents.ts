import { randomBytes } from "node:crypto";
import { existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256Of } from "@muster/transfer";
import { expect, test } from "vitest";
import { asAdmin, dial } from "./callers.ts";
import { only } from "./fixtures.ts";
import type { TestMesh } from "./test-mesh.ts";
import { describeTree } from "./trees.ts";

/** The file service's contents, behind its back. */
export interface Store {
  list(): Promise<string[]>;
  read(sha256: string): Promise<Buffer>;
  /** With nothing, it removes the content. */
  write(sha256: string, bytes: Buffer | undefined): Promise<void>;
}

const damages = {
  truncated: (bytes: Buffer) => bytes.subarray(0, bytes.length >> 1),
  emptied: () => Buffer.alloc(0),
  missing: () => undefined,
  corrupt: (bytes: Buffer) => Buffer.from(bytes).fill(0x55, bytes.length >> 1, (bytes.length >> 1) + 8),
};

/** How a mesh with the agent "a" recovers from damage to what it has stored. */
export function damagedContents(mesh: () => TestMesh, store: () => Store): void {
  /** The contents that `work` adds. */
  async function storedBy(work: () => Promise<unknown>): Promise<string[]> {
    const before = await store().list();
    await work();
    return (await store().list()).filter((sha256) => !before.includes(sha256));
  }

  const damage = async (sha256: string, how: keyof typeof damages) =>
    store().write(sha256, damages[how](await store().read(sha256)));

  /** It makes three contents: a large file, a pack and a manifest. */
  async function pushedTree() {
    const source = mkdtempSync(join(mesh().root, "tree-"));
    for (const [name, size] of Object.entries({ large: 1_500_000, one: 100, two: 100 }))
      writeFileSync(join(source, name), randomBytes(size));
    let count = 0;
    const push = async () => {
      const copy = `${source}-${++count}`;
      const { error } = await only(mesh().client.push("a", source, copy));
      const written = [readdirSync(mesh().root), existsSync(copy) ? readdirSync(copy) : []];
      if (error) expect(written.join()).not.toContain(".muster-");
      else expect(describeTree(copy)).toEqual(describeTree(source));
      return error;
    };
    const contents = await storedBy(push);
    expect(contents).toHaveLength(3);
    return { push, contents };
  }

  test.each(["truncated", "emptied", "missing"] as const)("a push sends again whatever is %s", async (how) => {
    const { push, contents } = await pushedTree();
    for (const sha256 of contents) await damage(sha256, how);
    expect(await push()).toBeUndefined();
  });

  test("a corrupt file, pack or manifest fails one push and is dropped, and the next push works", async () => {
    const { push, contents } = await pushedTree();
    for (const sha256 of contents) {
      await damage(sha256, "corrupt");
      expect(await push()).toContain("the file service's copy was damaged, and has been dropped");
      expect(await store().list()).not.toContain(sha256);
      expect(await push()).toBeUndefined();
    }
  });

  test("one failed push drops every corrupt file and pack that it needs", async () => {
    const { push, contents } = await pushedTree();
    for (const sha256 of contents) {
      const isManifest = (await store().read(sha256)).includes('"format"');
      if (!isManifest) await damage(sha256, "corrupt");
    }
    expect([await push(), await push()]).toEqual([expect.stringContaining("has been dropped"), undefined]);
  });

  test("a truncated content is dropped when it is fetched, for clients that name no size", async () => {
    const content = randomBytes(1000);
    const sha256 = await mesh().client.upload(content);
    await damage(sha256, "truncated");
    const options = { args: [join(mesh().root, "written")], kwargs: { sha256 }, files: [sha256] };
    expect((await only(mesh().client.run("a", "file.write", options))).error).toContain("has been dropped");
    expect(await store().list()).not.toContain(sha256);
  });

  test("a caller's word drops nothing", async () => {
    const sha256 = await mesh().client.upload(randomBytes(1000));
    const files = dial(mesh(), asAdmin(mesh())).stub("FileService");
    await files.FindMissing({ sha256: [sha256], sizes: { [sha256]: 6 } });
    async function* forged() {
      yield { sha256, data: Buffer.from("forged") };
    }
    await expect(files.Upload(forged())).rejects.toMatchObject({ code: "DATA_LOSS" });
    expect(sha256Of(await store().read(sha256))).toBe(sha256);
  });

  test("a damaged module says what to do, and an agent repairs its own copy by itself", async () => {
    const path = join(mkdtempSync(join(mesh().root, "module-")), "hello.sh");
    writeFileSync(path, `#!/bin/sh\n# WANT_JSON ${randomBytes(100).toString("hex")}\necho '{"said": "hello"}'\n`);
    const add = async () => expect(await mesh().muster("module", "add", path)).toMatchObject({ code: 0 });
    const run = () => only(mesh().client.run("a", "hello"));
    const [bundle = ""] = await storedBy(add);
    await damage(bundle, "corrupt");
    expect((await run()).error).toContain("add the module, again");
    // While the last job's grant is still used, it is the member that finds the bundle gone. After that, the mesh does.
    expect(await run().then(({ error }) => error, String)).toMatch(/no longer stored: .* add the module, again/);
    await add();
    expect((await run()).value).toMatchObject({ said: "hello" });

    const cache = join(mesh().agentDir("a"), "modules");
    const names = readdirSync(cache, { recursive: true, encoding: "utf8" });
    const cached = join(cache, names.find((name) => name.endsWith(bundle)) ?? "");
    const sound = readFileSync(cached);
    for (const how of ["truncated", "corrupt"] as const) {
      writeFileSync(cached, damages[how](sound));
      expect([(await run()).status, readFileSync(cached)]).toEqual(["succeeded", sound]);
    }
  });
}
