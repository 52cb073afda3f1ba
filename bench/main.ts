import { randomInt } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import { chartOf } from "./chart.ts";
import { runConsole } from "./console/run.ts";
import { fullAutomationSize, runAutomationFaults } from "./faults/automation/run.ts";
import { fullStepSize, runStepFaults } from "./faults/play-steps.ts";
import { fullSize, runFaults } from "./faults/run.ts";
import { fullTunnelSize, runTunnelFaults } from "./faults/tunnels/run.ts";
import { runFleetReturns } from "./fleet-returns/run.ts";
import { commands } from "./floors/commands.ts";
import { largeFleet } from "./floors/large-fleet.ts";
import { idleAgent, latency } from "./floors/one-member.ts";
import { push, pushToMany } from "./floors/push.ts";
import { growth } from "./growth.ts";
import { history } from "./history.ts";
import { runOldOutput } from "./old-output.ts";
import { delayedPlaybook, modules, ping, playbook, shell } from "./peers/against-ansible.ts";
import { clusterShellCalls, clusterShellCopy } from "./peers/clustershell/run.ts";
import { againstSalt } from "./peers/salt/run.ts";
import { printReport, type Report } from "./report.ts";
import { type Row, tableOf } from "./row.ts";
import { runbook } from "./runbook.ts";
import { runSchedules } from "./schedules.ts";
import { soak } from "./soak/run.ts";
import { stalledReaders } from "./stalled-readers.ts";
import { throughput } from "./throughput/run.ts";
import { runTransfer } from "./transfer/run.ts";
import { smallFiles, tinyPush } from "./transfer/small-files.ts";
import { runTunnels, type TunnelOptions, tunnelParts } from "./tunnels/run.ts";
import { linkNames } from "./tunnels/testbed.ts";

const defaultFleetSizes = [1000, 5000];

const comparisonsFor = (fleetSizes: readonly number[]) => ({
  ping,
  shell,
  modules,
  playbook,
  "playbook-delayed": delayedPlaybook,
  clush: clusterShellCalls,
  "clush-copy": clusterShellCopy,
  salt: (rounds: number) => againstSalt("calls", rounds),
  "salt-copy": (rounds: number) => againstSalt("copy", rounds),
  latency,
  commands,
  throughput,
  idle: idleAgent,
  growth,
  history,
  soak,
  stalled: stalledReaders,
  push,
  "push-many": pushToMany,
  "small-files": smallFiles,
  "tiny-push": tinyPush,
  fleet: (rounds: number) => largeFleet(rounds, fleetSizes),
  runbook,
});

interface CompareFlags {
  readonly rounds: number;
  readonly fleetSizes: readonly number[];
  readonly chart?: string;
  readonly save?: string;
}

interface FaultFlags {
  readonly seed?: number;
  readonly runs: number;
  readonly executions: number;
  readonly slots: number;
  readonly tunnels: number;
  readonly steps: number;
  readonly resume: number;
}

/** Returns the exit status: 1 if a promise was broken. */
export async function main(args: readonly string[]): Promise<number> {
  let status = 0;
  const finish = (report: Report<object>): void => {
    printReport(report);
    if (report.violations.length > 0) status = 1;
  };

  const program = new Command("npm run bench --");
  program
    .command("faults")
    .description(
      "run jobs, executions and schedules, tunnels, and plays' steps while processes, links, disks and clocks fail",
    )
    .addArgument(new Argument("[part]", "default: all").choices(["jobs", "automation", "tunnels", "steps"]))
    .option("--seed <n>", "decides the jobs and the faults (default: a random one)", wholeNumber)
    .option("--runs <n>", "publish at least this many runs", wholeNumber, fullSize.runs)
    .option("--executions <n>", "start this many executions", wholeNumber, fullAutomationSize.executions)
    .option("--slots <n>", "go on for at least this many slots", wholeNumber, fullAutomationSize.slots)
    .option("--tunnels <n>", "open at least this many tunnels", wholeNumber, fullTunnelSize.tunnels)
    .option("--steps <n>", "take at least this many steps of plays", wholeNumber, fullStepSize.steps)
    .option("--resume <seconds>", "how long a tunnel waits for its link", wholeNumber, fullTunnelSize.resumeMs / 1000)
    .action(async (part: string | undefined, options: FaultFlags) => {
      const { seed = randomInt(1, 1_000_000), runs, executions, slots, tunnels, steps, resume } = options;
      if ((part ?? "jobs") === "jobs") {
        console.error(`Publishing ${runs} runs under faults, with the seed ${seed}`);
        finish(await runFaults({ ...fullSize, seed, runs }));
      }
      if ((part ?? "automation") === "automation") {
        console.error(`Starting ${executions} executions and ${slots} slots under faults, with the seed ${seed}`);
        finish(await runAutomationFaults({ ...fullAutomationSize, seed, executions, slots }));
      }
      if ((part ?? "tunnels") === "tunnels") {
        console.error(`Opening ${tunnels} tunnels under faults, with the seed ${seed}`);
        finish(await runTunnelFaults({ ...fullTunnelSize, seed, tunnels, resumeMs: resume * 1000 }));
      }
      if ((part ?? "steps") === "steps") {
        console.error(`Taking ${steps} steps of plays under faults, with the seed ${seed}`);
        finish(await runStepFaults({ ...fullStepSize, seed, steps }));
      }
    });
  program
    .command("fleet-returns")
    .description("kill the services under a large fleet, and publish to all of it while it comes back")
    .option("--agents <n>", "the size of the fleet", wholeNumber, 1000)
    .action(async ({ agents }: { agents: number }) => {
      console.error(`Joining ${agents} agents`);
      finish(await runFleetReturns(agents));
    });
  program
    .command("transfer")
    .description("push and pull a large file and many small ones, beside tar over ssh, and watch memory and pings")
    .option("--mib <n>", "the size of the large file", wholeNumber, 2048)
    .action(async ({ mib }: { mib: number }) => finish(await runTransfer(mib)));
  program
    .command("tunnels")
    .description(
      "time a prompt, a keystroke and a forwarded port beside OpenSSH, and jobs and memory under a full tunnel",
    )
    .addArgument(new Argument("[part...]", "default: all").choices(tunnelParts))
    .addOption(
      new Option("--links <where...>", "no delay, or a round trip added to the caller's link or to the agent's")
        .choices(linkNames)
        .default(linkNames),
    )
    .option("--delay <ms>", "that round trip", wholeNumber, 20)
    .option("--rounds <n>", "how often to time a forward; a prompt is timed three times as often", wholeNumber, 3)
    .option("--keys <n>", "how many keystrokes to time", wholeNumber, 500)
    .option("--mib <n>", "how much to forward", wholeNumber, 1024)
    .option("--seconds <n>", "how long each load lasts", wholeNumber, 10)
    .action(async (parts: string[], options: TunnelOptions) => console.log(await runTunnels(parts, options)));
  program
    .command("old-output")
    .description("move much output out of Redis while services are killed, then weigh Redis and read it all back")
    .option("--gib <n>", "how much output", wholeNumber, 10)
    .action(async ({ gib }: { gib: number }) => finish(await runOldOutput(gib)));
  program
    .command("console")
    .description("open a large fleet, a large job and a large output in Chromium, beside the command")
    .option("--members <n>", "the size of the fleet", wholeNumber, 5000)
    .action(async ({ members }: { members: number }) => finish(await runConsole(members)));
  program
    .command("schedules")
    .description("weigh an idle automation service, and time the slots of many schedules")
    .option("--schedules <n>", "how many", wholeNumber, 10_000)
    .option("--every <seconds>", "how often each is due", wholeNumber, 300)
    .action(async (flags: { schedules: number; every: number }) => {
      finish(await runSchedules(flags.schedules, flags.every * 1000));
    });
  program
    .command("compare", { isDefault: true })
    .description("measure muster beside its peers and its floors, and print a table")
    .addArgument(new Argument("[part...]", "default: all").choices(Object.keys(comparisonsFor(defaultFleetSizes))))
    .option("--rounds <n>", "how often to time each, or for quick work a multiple of that", wholeNumber, 3)
    .option("--fleet-sizes <n,n>", "the sizes that `fleet` grows through", ascendingNumbers, defaultFleetSizes)
    .option("--chart <file>", "also draw it, as SVG")
    .option("--save <file>", "also save its rows as JSON, after each part")
    .action(async (parts: string[], { rounds, fleetSizes, chart, save }: CompareFlags) => {
      const rows: Row[] = [];
      for (const [name, measure] of Object.entries(comparisonsFor(fleetSizes)).filter(
        ([name]) => parts.length === 0 || parts.includes(name),
      )) {
        console.error(`Measuring ${name}`);
        const measured = await measure(rounds).catch((error: unknown) => {
          console.error(error);
          status = 1;
          return [];
        });
        console.error(tableOf(measured).split("\n").slice(2).join("\n"));
        rows.push(...measured);
        if (save) writeFileSync(save, `${JSON.stringify(rows, undefined, 2)}\n`);
      }
      show(rows, chart);
    });
  program
    .command("show")
    .description("print one table of the rows that `compare --save` saved")
    .argument("<file...>", "in the order of the table")
    .option("--chart <file>", "also draw it, as SVG")
    .action((files: string[], { chart }: { chart?: string }) => {
      const rows = files.flatMap((file): Row[] => JSON.parse(readFileSync(file, "utf8")));
      show(rows, chart);
    });
  await program.parseAsync(args, { from: "user" });
  return status;
}

function show(rows: readonly Row[], chartFile: string | undefined): void {
  console.log(`\n${tableOf(rows)}`);
  if (chartFile) writeFileSync(chartFile, chartOf(rows));
}

function ascendingNumbers(list: string): number[] {
  return [...new Set(list.split(",").map(wholeNumber))].sort((a, b) => a - b);
}

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("It must be a whole number, at least 1.");
  return Number(text);
}
