import { sleep } from "@muster/base";
import type { Page } from "playwright-core";
import { launchChromium } from "../../test/support/browser.ts";
import { Marker } from "../../test/support/marker.ts";
import type { Process } from "../../test/support/process.ts";
import { TestMesh } from "../../test/support/test-mesh.ts";
import { Fleet } from "../fleet-returns/fleet.ts";
import type { Report } from "../report.ts";
import type { Spread } from "../row.ts";
import { checkAnswer, rounded, spreadOf } from "../timing.ts";
import { has, Pages, shown, takeLongestTaskMs } from "./pages.ts";

const goals = { usableMs: 1500, longestTaskMs: 200, heapMB: 150, behindMs: 250 };
const rounds = 5;

/** Every member gives another result, which is the most work for folding. It starts no process. */
const distinctResults = ["file.read", { args: ["/proc/sys/kernel/random/uuid"] }] as const;

/** The console in Chromium, beside the command doing the same on the same mesh. */
export async function runConsole(size: number): Promise<Report<object>> {
  const browser = await launchChromium();
  const mesh = await TestMesh.start({ split: true, web: true, agents: ["own"], serve: ["--join-rate", "100000"] });
  const fleet = new Fleet(mesh, "/dev/shm");
  try {
    await fleet.growTo(size - 1, 1000);
    const pages = await Pages.signIn(browser, mesh.client);
    const count = size.toLocaleString("en");
    const streaming = await repeat(() => pages.with((page) => watchStreaming(page, mesh, size)));
    const fleetShown = `${has(".page-summary", `${count} members`)} && ${has("td a", "agent-0")}`;
    const jobShown = `${has(".legend", `${count} succeeded`)} && document.querySelector("canvas")?.width > 300 && ${has("article", "agent-0")}`;
    const fleetMs = await timeOpening(pages, mesh, fleetShown, async () => ({ path: "/fleet", command: ["agents"] }));
    // A new job each time, since a job that someone has opened is already folded.
    const jobMs = await timeOpening(pages, mesh, jobShown, async () => {
      const job = mesh.client.run("*", ...distinctResults);
      await job.results();
      await sleep(size / 2);
      return { path: `/jobs/${await job.id}`, command: ["job", "show", await job.id] };
    });
    const behindMs = spreadOf(await repeat(() => pages.with((page) => timeOneResult(page, mesh))));
    const lastBehindMs = spreadOf(streaming.map((round) => round.behindMs));
    const longestTaskMs = Math.max(...streaming.map((round) => round.longestTaskMs));
    const output = await pages.with((page) => scrollOutput(page, mesh));

    const measured: [string, number, number][] = [
      ["the fleet's time", fleetMs.console.median, goals.usableMs],
      ["the job's time", jobMs.console.median, goals.usableMs],
      ["the longest task", longestTaskMs, goals.longestTaskMs],
      ["the heap", output.peakHeapMB, goals.heapMB],
      ["one result's delay", behindMs.median, goals.behindMs],
      ["the last result's delay", lastBehindMs.median, goals.behindMs],
    ];
    return {
      figures: { members: size, fleetMs, jobMs, longestTaskMs, behindMs, lastBehindMs, output },
      violations: measured.flatMap(([what, value, goal]) =>
        value <= goal ? [] : `${what} is ${value}, and the goal ${goal}`,
      ),
    };
  } finally {
    await browser.close();
    await fleet.stop();
    await mesh.stop();
  }
}

async function repeat<Result>(measure: () => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  while (results.length < rounds) results.push(await measure());
  return results;
}

/** From an empty cache to a drawn view, beside the command that prints the same. */
async function timeOpening(
  pages: Pages,
  mesh: TestMesh,
  condition: string,
  prepare: () => Promise<{ path: string; command: string[] }>,
) {
  const pairs = await repeat(async () => {
    const { path, command } = await prepare();
    const ours = await pages.with(async (page) => {
      await page.goto(path, { waitUntil: "commit" });
      return (await shown(page, condition)).sinceLoadMs;
    });
    const since = performance.now();
    checkAnswer((await mesh.muster(...command)).code === 0, `the command for ${path}`);
    return [ours, performance.now() - since];
  });
  const [ours, theirs] = [0, 1].map((side) => spreadOf(pairs.map((pair) => pair[side] ?? 0))) as [Spread, Spread];
  return { console: ours, command: theirs, ratio: rounded(ours.median / theirs.median) };
}

/** When `muster job watch` has printed so many results. NaN if it ends before that. */
function printedAt(watch: Process, results: number): Promise<number> {
  let lines = 0;
  return new Promise((resolve) => {
    watch.child.stdout?.on("data", (text: string) => {
      lines += text.split("\n").length - 1;
      if (lines >= results) resolve(Date.now());
    });
    watch.finished.then(() => resolve(Number.NaN));
  });
}

/** A canary holds the job back until the page and the command are both watching. Then all the others run at once. */
async function watchStreaming(page: Page, mesh: TestMesh, size: number) {
  const canary = mesh.agents.get("own") as Process;
  canary.signal("SIGSTOP");
  const jobId = await mesh.client.run("*", distinctResults[0], { ...distinctResults[1], canary: "own" }).id;
  const printed = printedAt(mesh.spawn("job", "watch", jobId, "--json"), size);
  await page.goto(`/jobs/${jobId}`);
  await shown(page, has(".legend", "queued"));
  await sleep(500);
  await takeLongestTaskMs(page);
  canary.signal("SIGCONT");
  const count = size.toLocaleString("en");
  const { at } = await shown(page, has(".legend", `${count} succeeded`));
  await shown(page, has(".section-title", `${count} different`));
  const round = { behindMs: at - (await printed), longestTaskMs: await takeLongestTaskMs(page) };
  // The agents have yet to hear that their results are stored.
  await sleep(size / 2);
  return round;
}

/** How long after the command the page shows one result's output. */
async function timeOneResult(page: Page, mesh: TestMesh): Promise<number> {
  const gate = new Marker(mesh);
  const jobId = await mesh.client.run("own", "cmd.run", { args: [`${gate.wait}; echo the-output`] }).id;
  const printed = printedAt(mesh.spawn("job", "watch", jobId, "--json"), 1);
  await page.goto(`/jobs/${jobId}`);
  await shown(page, has(".legend", "running"));
  await sleep(1000);
  const drawn = shown(page, has("article", "the-output"));
  gate.open();
  return (await drawn).at - (await printed);
}

/** Jumps through 16 MiB of short lines, and waits at each stop until its lines are there. It forces no collection. */
async function scrollOutput(page: Page, mesh: TestMesh) {
  const job = mesh.client.run("own", "cmd.run", { args: [`seq 3000000 | head -c ${16 * 2 ** 20}`] });
  await job.results();
  const devtools = await page.context().newCDPSession(page);
  const heapMB = async (): Promise<number> => {
    const { totalSize, backingStorageSize, embedderHeapUsedSize } = await devtools.send("Runtime.getHeapUsage");
    return (totalSize + backingStorageSize + embedderHeapUsedSize) / 1e6;
  };
  await page.goto(`/jobs/${await job.id}/members/own`, { waitUntil: "commit" });
  const { sinceLoadMs } = await shown(page, `${has(".output-tools", "2,236,040 lines")} && ${has("[data-line]", "1")}`);
  const heaps = [await heapMB()];
  await takeLongestTaskMs(page);
  const isFilled = `[...document.querySelectorAll("[data-line]")].slice(0, -1).every((e) => e.textContent === e.dataset.line)`;
  for (let stop = 1; stop <= 300; stop++) {
    await page.evaluate(`new Promise((resolve) => {
      const output = document.querySelector(".output");
      output.scrollTop = (output.scrollHeight * ${stop}) / 300;
      requestAnimationFrame(() => requestAnimationFrame(resolve));
    })`);
    await shown(page, isFilled);
    heaps.push(await heapMB());
  }
  await shown(page, `document.querySelector('[data-line="2236040"]')`);
  return {
    firstLinesMs: rounded(sinceLoadMs),
    heapAtFirstMB: rounded(heaps[0] ?? 0),
    peakHeapMB: rounded(Math.max(...heaps)),
    longestTaskMs: await takeLongestTaskMs(page),
  };
}
