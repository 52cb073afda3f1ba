import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { recapOf } from "../../test/support/ansible.ts";
import { demand, race, type Timing } from "../race.ts";
import { once, type Row } from "../row.ts";
import { type DialTarget, Stage, succeeded } from "./stage.ts";

function rowsOf(work: string, times: Record<DialTarget, Timing>, goals: { ssh: number; mitogen: number }): Row[] {
  const common = { work, unit: "ms", ours: times.muster } as const;
  return [
    { ...common, against: "Ansible over ssh", theirs: times.ssh, goal: { faster: goals.ssh } },
    { ...common, against: "Mitogen", theirs: times.mitogen, goal: { faster: goals.mitogen } },
    {
      work: "the same, from cold",
      unit: "ms",
      ours: once(times.muster.first),
      against: "Ansible over ssh, from cold",
      theirs: once(times.ssh.first),
    },
  ];
}

/** The whole command, from its start to its exit. */
function raceAdHoc(
  stage: Stage,
  rounds: number,
  ours: string[],
  theirs: string[],
): Promise<Record<DialTarget, Timing>> {
  const check = (output: string, sign: RegExp): void =>
    demand(output.match(sign)?.length === stage.hosts.length, output);
  const over = (way: DialTarget) => async () =>
    check(await stage.runAnsible(way, "ansible", ["all", ...theirs]), /^host-\d+ \| (SUCCESS|CHANGED)/gm);
  const muster = async () => check(succeeded(await stage.mesh.muster(...ours)), /^host-\d+: succeeded/gm);
  // The peers keep their ssh masters throughout, but take so long that the agents' supervisors would leave.
  const before = (isWarmUp: boolean): unknown =>
    isWarmUp || stage.mesh.client.run("*", "cmd.run", { args: ["true"] }).results();
  return race({ muster, ssh: over("ssh"), mitogen: over("mitogen") }, { rounds, before });
}

export function ping(rounds: number): Promise<Row[]> {
  return Stage.with(5, async (stage) => {
    const times = await raceAdHoc(stage, rounds, ["run", "*", "test.ping"], ["-m", "ping"]);
    return rowsOf("`muster run '*' test.ping`, 5 agents", times, { ssh: 4, mitogen: 8 });
  });
}

export function shell(rounds: number): Promise<Row[]> {
  return Stage.with(20, async (stage) => {
    const times = await raceAdHoc(stage, rounds, ["sh", "*", "true"], ["-m", "shell", "-a", "true"]);
    return rowsOf("`muster sh '*' true`, 20 agents", times, { ssh: 10, mitogen: 10 });
  });
}

export function modules(rounds: number): Promise<Row[]> {
  return Stage.with(1, async (stage) => {
    succeeded(await stage.ansible.muster("ansible", "sync"));
    const words = Array.from({ length: 50 }, (_, i) => `word-${i}`);
    const tasks = words.map((word) => ({
      "ansible.builtin.command": `echo ${word}`,
      register: "out",
      failed_when: `out.stdout != "${word}"`,
    }));
    const playbook = join(stage.ansible.dir, "commands.yml");
    writeFileSync(playbook, JSON.stringify([{ hosts: "all", gather_facts: false, tasks }]));
    const over = (way: DialTarget) => async () =>
      demand(/ok=50 /.test(await stage.runAnsible(way, "ansible-playbook", [playbook])), way);
    async function muster(): Promise<void> {
      for (const word of words) {
        const [result] = await stage.mesh.client
          .run("*", "ansible.builtin.command", { args: [`echo ${word}`] })
          .results();
        demand((result?.value as { stdout?: string } | undefined)?.stdout === word, JSON.stringify(result));
      }
    }
    const times = await race({ muster, ssh: over("ssh"), mitogen: over("mitogen") }, { rounds });
    return rowsOf("50 calls of `ansible.builtin.command`", times, { ssh: 10, mitogen: 3 });
  });
}

export function playbook(rounds: number): Promise<Row[]> {
  return Stage.with(5, async (stage) => {
    const args = [resolve("test/fixtures/ansible/mixed.yml"), "-e", `root=${join(stage.mesh.root, "work")}`];
    const over = (way: DialTarget) => async () => {
      const recap = recapOf(await stage.runAnsible(way, "ansible-playbook", args));
      demand(
        stage.hosts.every((host) => recap[host]?.startsWith("ok=20 ")),
        way,
      );
    };
    const times = await race({ muster: over("muster"), ssh: over("ssh"), mitogen: over("mitogen") }, { rounds });
    return rowsOf("`mixed.yml`, 5 hosts", times, { ssh: 3, mitogen: 1.3 });
  });
}
