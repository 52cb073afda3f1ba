import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { runToEnd } from "../../test/support/process.ts";
import type { TestMesh } from "../../test/support/test-mesh.ts";
import type { Row } from "../row.ts";
import { checkAnswer, timeInterleaved } from "../timing.ts";
import { homesOf } from "./homes.ts";
import { succeeded } from "./testbed.ts";

const sizeMB = 100;
const copyName = "copy";

export interface Copier {
  readonly against: string;
  /** Runs the peer's command, which must leave a copy with this name in each host's home. */
  copy(source: string, name: string): Promise<unknown>;
}

/** The folder that the file is copied from. It holds nothing else. */
export const sourcesOf = (mesh: TestMesh): string => join(mesh.root, "sources");

/** Random bytes, which neither side has seen, until they are on the disk of every host. Both are whole commands. */
export async function compareCopyToAll(mesh: TestMesh, peer: Copier, rounds: number): Promise<Row[]> {
  const source = join(sourcesOf(mesh), "source");
  mkdirSync(sourcesOf(mesh), { recursive: true });
  let content: Buffer | undefined;

  async function before(): Promise<void> {
    if (content) checkAndRemoveCopies(mesh, content);
    content = randomBytes(sizeMB * 1_000_000);
    writeFileSync(source, content);
    await runToEnd("sync", []);
  }

  const candidates = {
    ours: async () => succeeded(await mesh.muster("push", "*", source, copyName)),
    // muster syncs each copy before it answers, and the peers do not.
    theirs: () => peer.copy(source, copyName).then(() => runToEnd("sync", [])),
  };
  const times = await timeInterleaved(candidates, { rounds, warmUps: 0, before });
  checkAndRemoveCopies(mesh, readFileSync(source));
  const work = `push of ${sizeMB} MB to ${mesh.agents.size} members`;
  return [{ work, against: peer.against, unit: "ms", ...times, goal: { faster: 1 } }];
}

function checkAndRemoveCopies(mesh: TestMesh, content: Buffer): void {
  const copies = readdirSync(homesOf(mesh), { recursive: true, encoding: "utf8" })
    .filter((path) => basename(path) === copyName)
    .map((path) => join(homesOf(mesh), path));
  checkAnswer(copies.length === mesh.agents.size, `${copies.length} copies`);
  for (const copy of copies) {
    checkAnswer(readFileSync(copy).equals(content), `${copy} differs`);
    rmSync(copy);
  }
}
