import { isDeepStrictEqual } from "node:util";
import { sleep } from "@muster/base";
import type { Result } from "@muster/client";
import { parse } from "yaml";
import type { TestMesh } from "../../test/support/test-mesh.ts";
import type { Row } from "../row.ts";
import { checkAnswer, timeInterleaved } from "../timing.ts";
import { succeeded } from "./testbed.ts";

/** What each host answered. */
export type Answers = Record<string, unknown>;

/** The same call on every host, made in the two ways that a tool offers. */
export interface FanOut {
  /** The tool's command, from its start to its exit. */
  command(): Promise<Answers>;
  /** The tool's library, in a process that is already running. */
  library(): Promise<Answers>;
}

/** A call as muster makes it, and the answer that every host must give to any tool. */
export interface Call {
  readonly name: string;
  readonly args: readonly string[];
  readonly expected: unknown;
  answerIn(result: Result): unknown;
}

export const pingCall: Call = { name: "test.ping", args: [], expected: true, answerIn: ({ value }) => value };

export const echoCall: Call = {
  name: "cmd.run",
  args: ["echo hello"],
  expected: "hello",
  answerIn: ({ stdout }) => stdout?.trimEnd(),
};

/** A row for the whole command and a row for the library, on all the mesh's agents and the peer's same hosts. */
export async function compareFanOut(
  mesh: TestMesh,
  call: Call,
  peer: FanOut & Pick<Row, "against" | "goal">,
  rounds: number,
): Promise<Row[]> {
  const hosts = [...mesh.agents.keys()];
  const expected = Object.fromEntries(hosts.map((host) => [host, call.expected]));
  const muster = fanOutOver(mesh, call);
  const ways = [
    { way: "command", words: "the whole command", rounds: 3 * rounds, warmUps: 2 },
    { way: "library", words: "through the library", rounds: 10 * rounds, warmUps: 10 },
  ] as const;

  const rows: Row[] = [];
  for (const { way, words, ...counts } of ways) {
    const checked = (tool: FanOut) => async () => {
      const answers = await tool[way]();
      checkAnswer(isDeepStrictEqual(answers, expected), JSON.stringify(answers));
    };
    // Either side may still be tidying up after its last answer, and the other must not pay for that.
    const times = await timeInterleaved(
      { ours: checked(muster), theirs: checked(peer) },
      { ...counts, before: () => sleep(200) },
    );
    const work = `\`${call.name}\` on ${hosts.length} members, ${words}`;
    rows.push({ work, against: peer.against, unit: "ms", ...times, goal: peer.goal });
  }
  return rows;
}

function fanOutOver(mesh: TestMesh, { name, args, answerIn }: Call): FanOut {
  return {
    async command() {
      return answersIn(succeeded(await mesh.muster("run", "*", name, ...args)), /^(\S+): succeeded.*\n +(.*)$/gm);
    },
    async library() {
      const results = await mesh.client.run("*", name, { args }).results();
      return Object.fromEntries(
        results.map((result) => [result.agent, result.status === "succeeded" && answerIn(result)]),
      );
    },
  };
}

/** Reads a command's usual output. `entry` captures a host and its answer, which as YAML may be `true` or `True`. */
export function answersIn(output: string, entry: RegExp): Answers {
  return Object.fromEntries([...output.matchAll(entry)].map(([, host, answer = ""]) => [host, parse(answer)]));
}
