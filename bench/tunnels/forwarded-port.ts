import { freePort } from "../../test/support/network.ts";
import { Process, until } from "../../test/support/process.ts";
import type { Argv, TunnelTestbed } from "./testbed.ts";

/** What a call of bulk.js is to move. Either size may be infinite. */
export interface Transfer {
  readonly upBytes: number;
  readonly downBytes: number;
  readonly stalls?: boolean;
}

/** A local port that leads to a server of bulk.js on the member. */
export interface ForwardedPort {
  readonly server: Process;
  /** The processes that carry the bytes, by name. */
  readonly pids: Readonly<Record<string, number>>;
  /** The process exits with 0 only if both ends counted the right number of bytes. */
  start(transfer: Transfer): Process;
  close(): Promise<unknown>;
}

export function forwardByMuster(testbed: TunnelTestbed): Promise<ForwardedPort> {
  const { mesh, member } = testbed;
  return forward(
    testbed,
    (from, to) => testbed.muster("forward", member, `${from}:${to}`),
    async (caller) => {
      await caller.prints(/^forwarding/);
      const [publisher, agent] = [mesh.services.get("publisher"), mesh.agents.get(member)] as [Process, Process];
      return { caller: caller.pid, publisher: publisher.pid, agent: agent.pid };
    },
  );
}

export function forwardBySsh(testbed: TunnelTestbed): Promise<ForwardedPort> {
  // The command names the sshd that serves this connection, and lasts as long as the connection does.
  const command = "echo $PPID; exec cat";
  return forward(
    testbed,
    (from, to) => testbed.ssh(["-o", "ExitOnForwardFailure=yes", "-L", `127.0.0.1:${from}:127.0.0.1:${to}`], command),
    async (ssh) => ({
      ssh: ssh.pid,
      sshd: Number(await until("ssh to log in", () => /^(\d+)\n/.exec(ssh.stdout)?.[1])),
    }),
  );
}

async function forward(
  { mesh }: TunnelTestbed,
  commandOf: (from: number, to: number) => Argv,
  whenReady: (command: Process) => Promise<ForwardedPort["pids"]>,
): Promise<ForwardedPort> {
  const bulk = (...args: (string | number)[]): Process =>
    mesh.track(new Process(process.execPath, ["bench/tunnels/bulk.js", ...args.map(String)]));
  const [from, to] = [await freePort(), await freePort()];
  const server = bulk("serve", to);
  await server.prints(/ready/);
  const [program, ...args] = commandOf(from, to);
  const command = mesh.track(new Process(program, args, { stdio: "pipe" }));
  return {
    server,
    pids: await whenReady(command),
    start: ({ upBytes, downBytes, stalls }) => bulk("call", from, upBytes, downBytes, ...(stalls ? ["stall"] : [])),
    close: () => Promise.all([command.stop(), server.stop()]),
  };
}
