import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { program, uses } from "../../../../test/support/programs.ts";
import { Journal } from "./journal.ts";

await uses("rsync");

const runId = (number: number) => String(number).padStart(20, "0");
const ended = { started: true, digest: "d", status: "succeeded", exitCode: 0 } as const;

function setUp() {
  const root = mkdtempSync(join(tmpdir(), "muster-test-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const dir = join(root, "journal");
  let runs = 0;
  const begin = async (journal: Journal) => {
    // A ctime counts in ticks of the kernel's clock.
    await sleep(15);
    journal.begin(runId(++runs), { digest: "d", sensitive: false, function: "f", startedAtMs: 1 });
    return runId(runs);
  };
  const sh = async (script: string) =>
    execFileSync("sh", ["-ec", script], { cwd: root, env: { ...process.env, RSYNC: await program("rsync") } });
  const editGuard = (change: object) => {
    const [line] = readFileSync(join(dir, "guard.json"), "utf8").split("\n");
    writeFileSync(join(dir, "guard.json"), `${JSON.stringify({ ...JSON.parse(line), ...change })}\n`);
  };
  return { dir, begin, sh, editGuard, journal: new Journal(dir) };
}

const restores = [
  "$RSYNC -a --delete copy/ journal/",
  "$RSYNC -a --delete --inplace copy/ journal/",
  "$RSYNC -rlc --delete --inplace copy/ journal/",
  "$RSYNC -a --delete --exclude=id --exclude=guard.stamp copy/ journal/",
  "$RSYNC -a --delete copy/runs copy/ended journal/",
  "rm -r journal/runs/*; cp -a copy/. journal",
  "rm -r journal; mv copy journal",
  "rm -r journal/runs/*",
];

test.each(restores.flatMap((restore) => [0, 1, 2].map((before) => [restore, before] as const)))(
  "has another id after `%s` of a copy made after %d runs",
  async (restore, before) => {
    const { dir, begin, sh, journal } = setUp();
    for (let i = 0; i < before; i++) journal.retire(await begin(journal), ended);
    await sh("$RSYNC -a journal/ copy/");
    await begin(journal);
    await sh(restore);

    const { id } = new Journal(dir);
    expect(id).not.toBe(journal.id);
    expect(new Journal(dir).id).toBe(id);
  },
);

test("notices a rollback under a running agent, though more runs began after it", async () => {
  const { dir, begin, sh, journal } = setUp();
  await sh("$RSYNC -a journal/ copy/");
  await begin(journal);
  await sh("$RSYNC -a --delete copy/ journal/");
  await begin(journal);
  expect(new Journal(dir).id).not.toBe(journal.id);
});

test("notices a rollback to a copy from an earlier boot", async () => {
  const { dir, begin, sh, editGuard, journal } = setUp();
  await begin(journal);
  editGuard({ bootId: "earlier" });
  await sh("$RSYNC -a journal/ copy/");
  const rebooted = new Journal(dir);
  expect(rebooted.id).toBe(journal.id);
  await begin(rebooted);
  await sh("$RSYNC -a --delete copy/ journal/");
  expect(new Journal(dir).id).not.toBe(journal.id);
});

test("keeps the id that the first release gave it, through restarts, backups and a kill before a run began", async () => {
  const { dir, begin, sh, journal } = setUp();
  const { ino, ctimeNs } = statSync(join(dir, "id"), { bigint: true });
  expect(journal.id).toBe(`${readFileSync(join(dir, "id"), "utf8").trim()}-${ino}-${ctimeNs}`);
  for (let i = 0; i < 4; i++) {
    const next = new Journal(dir);
    expect(next.id).toBe(journal.id);
    next.recover();
    const id = await begin(next);
    if (i % 2) next.retire(id, ended);
    await sh("$RSYNC -a journal/ copy/; tar -cf copy.tar journal");
    // The first thing that the next run would do.
    utimesSync(join(dir, i % 2 ? "guard.stamp" : "id"), new Date(), new Date());
  }
  expect(new Journal(dir).id).toBe(journal.id);
});

test("remembers a run whose tombstone it cannot write, and writes it with the next", async () => {
  const { dir, begin, journal } = setUp();
  const [first, second] = [await begin(journal), await begin(journal)];
  renameSync(join(dir, "ended/young"), join(dir, "away"));
  expect(() => journal.retire(first, ended)).toThrow("ENOENT");
  expect(journal.tombstoneOf(first)).toEqual(ended);

  renameSync(join(dir, "away"), join(dir, "ended/young"));
  journal.retire(second, ended);
  const next = new Journal(dir);
  expect([next.recover(), next.tombstoneOf(first)]).toEqual([[], ended]);
});

test("removes the spare folder that the first release left, and keeps its id and its runs", async () => {
  const { dir, begin, journal } = setUp();
  const [retired, open] = [await begin(journal), await begin(journal)];
  journal.retire(retired, ended);
  mkdirSync(join(dir, "spare"));

  const next = new Journal(dir);
  expect(existsSync(join(dir, "spare"))).toBe(false);
  expect(next.id).toBe(journal.id);
  expect(next.tombstoneOf(retired)).toEqual(ended);
  expect(next.recover().map(({ runId }) => runId)).toEqual([open]);
});

const ping = { digest: "d", sensitive: false, function: "test.ping", startedAtMs: 1 };
const pong = { status: "succeeded", reason: undefined, valueJson: "true" } as const;

test("the next agent finds the runs that needed no folder, and not those that were retired", () => {
  const { dir, journal } = setUp();
  for (const number of [1, 2, 3]) journal.begin(runId(number), ping, false);
  for (const number of [2, 3]) journal.end(runId(number), pong);
  journal.retire(runId(3), ended);
  expect(readdirSync(join(dir, "runs"))).toEqual([]);

  const next = new Journal(dir);
  expect([next.id, next.tombstoneOf(runId(3))]).toEqual([journal.id, ended]);
  expect(next.recover()).toMatchObject([
    { runId: runId(1), record: ping, outcome: undefined },
    { runId: runId(2), record: ping, outcome: { valueJson: "true" } },
  ]);
});

test.each(["rm journal/brief.json", "echo [ > journal/brief.json", "echo '[]' > journal/brief.json"])(
  "has another id if `%s` has lost a run that needed no folder",
  async (damage) => {
    const { dir, sh, journal } = setUp();
    journal.begin(runId(1), ping, false);
    await sh(damage);
    expect(new Journal(dir).id).not.toBe(journal.id);
  },
);

test("a sensitive run gets a folder all the same, and so does one among too many", () => {
  const { dir, journal } = setUp();
  journal.begin(runId(0), { ...ping, sensitive: true }, false);
  for (let number = 1; number <= 17; number++) journal.begin(runId(number), ping, false);
  expect(readdirSync(join(dir, "runs")).sort()).toEqual([runId(0), runId(17)]);
});
