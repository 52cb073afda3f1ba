import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { recapOf } from "../../test/support/ansible.ts";
import { once, type Row } from "../row.ts";
import { checkAnswer, type Timing, timeInterleaved } from "../timing.ts";
import { type AnsibleTransport, PeerTestbed, succeeded } from "./testbed.ts";

function rowsOf(work: string, times: Record<AnsibleTransport, Timing>, goals: { ssh: number; mitogen: number }): Row[] {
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
function timeAdHoc(
  testbed: PeerTestbed,
  rounds: number,
  ours: string[],
  theirs: string[],
): Promise<Record<AnsibleTransport, Timing>> {
  const check = (output: string, sign: RegExp): void =>
    checkAnswer(output.match(sign)?.length === testbed.hosts.length, output);
  const over = (transport: AnsibleTransport) => async () =>
    check(await testbed.runAnsible(transport, "ansible", ["all", ...theirs]), /^host-\d+ \| (SUCCESS|CHANGED)/gm);
  const muster = async () => check(succeeded(await testbed.mesh.muster(...ours)), /^host-\d+: succeeded/gm);
  // The peers keep their ssh masters throughout, but take so long that the agents' supervisors would leave.
  const before = (isWarmUp: boolean): unknown =>
    isWarmUp || testbed.mesh.client.run("*", "cmd.run", { args: ["true"] }).results();
  return timeInterleaved({ muster, ssh: over("ssh"), mitogen: over("mitogen") }, { rounds, before });
}

export function ping(rounds: number): Promise<Row[]> {
  return PeerTestbed.with(5, async (testbed) => {
    const times = await timeAdHoc(testbed, rounds, ["run", "*", "test.ping"], ["-m", "ping"]);
    return rowsOf("`muster run '*' test.ping`, 5 agents", times, { ssh: 8, mitogen: 15 });
  });
}

export function shell(rounds: number): Promise<Row[]> {
  return PeerTestbed.with(20, async (testbed) => {
    const times = await timeAdHoc(testbed, rounds, ["sh", "*", "true"], ["-m", "shell", "-a", "true"]);
    return rowsOf("`muster sh '*' true`, 20 agents", times, { ssh: 10, mitogen: 10 });
  });
}

export function modules(rounds: number): Promise<Row[]> {
  return PeerTestbed.with(1, async (testbed) => {
    succeeded(await testbed.ansible.muster("ansible", "sync"));
    const words = Array.from({ length: 50 }, (_, i) => `word-${i}`);
    const tasks = words.map((word) => ({
      "ansible.builtin.command": `echo ${word}`,
      register: "out",
      failed_when: `out.stdout != "${word}"`,
    }));
    const playbook = join(testbed.ansible.dir, "commands.yml");
    writeFileSync(playbook, JSON.stringify([{ hosts: "all", gather_facts: false, tasks }]));
    const over = (transport: AnsibleTransport) => async () =>
      checkAnswer(/ok=50 /.test(await testbed.runAnsible(transport, "ansible-playbook", [playbook])), transport);
    async function muster(): Promise<void> {
      for (const word of words) {
        const [result] = await testbed.mesh.client
          .run("*", "ansible.builtin.command", { args: [`echo ${word}`] })
          .results();
        checkAnswer((result?.value as { stdout?: string } | undefined)?.stdout === word, JSON.stringify(result));
      }
    }
    const times = await timeInterleaved({ muster, ssh: over("ssh"), mitogen: over("mitogen") }, { rounds });
    return rowsOf("50 calls of `ansible.builtin.command`", times, { ssh: 10, mitogen: 3 });
  });
}

export async function playbook(rounds: number): Promise<Row[]> {
  const times = await PeerTestbed.with(5, (testbed) => timePlaybook(testbed, rounds));
  return rowsOf("`mixed.yml`, 5 hosts", times, { ssh: 3, mitogen: 1.3 });
}

export async function delayedPlaybook(rounds: number): Promise<Row[]> {
  const delayMs = 20;
  const times = await PeerTestbed.with(5, (testbed) => timePlaybook(testbed, rounds), { delayMs });
  return rowsOf(`\`mixed.yml\`, 5 hosts, ${delayMs} ms round trip`, times, { ssh: 5, mitogen: 1.5 });
}

function timePlaybook(testbed: PeerTestbed, rounds: number): Promise<Record<AnsibleTransport, Timing>> {
  const args = [resolve("test/fixtures/ansible/mixed.yml"), "-e", `root=${join(testbed.mesh.root, "work")}`];
  const over = (transport: AnsibleTransport) => async () => {
    const recap = recapOf(await testbed.runAnsible(transport, "ansible-playbook", args));
    checkAnswer(
      testbed.hosts.every((host) => recap[host]?.startsWith("ok=20 ")),
      transport,
    );
  };
  return timeInterleaved({ muster: over("muster"), ssh: over("ssh"), mitogen: over("mitogen") }, { rounds });
}
