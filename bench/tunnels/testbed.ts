import { join } from "node:path";
import { musterPath } from "../../test/support/muster.ts";
import type { Process } from "../../test/support/process.ts";
import { Sshd } from "../../test/support/sshd.ts";
import { TestMesh } from "../../test/support/test-mesh.ts";
import { delayPort } from "../floors/delay-port.ts";

/** muster has two links where ssh has one, and a handshake costs round trips only on its own link. */
export const linkNames = ["loopback", "caller", "agent"] as const;
export type LinkName = (typeof linkNames)[number];

/** A program and its arguments. */
export type Argv = readonly [string, ...string[]];

/** This machine twice, with the same round trip: as a member of a mesh of four services, and as an ssh host. */
export interface TunnelTestbed {
  readonly mesh: TestMesh;
  readonly member: string;
  /** Where the delay is, for the end of a row's name. */
  readonly where: string;
  /** The processes that add the delay. */
  readonly relays: { readonly muster: Process | undefined; readonly ssh: Process | undefined };
  /** Starts an agent on the same link as the member's. */
  startAgent(id: string): Promise<Process>;
  muster(...args: string[]): Argv;
  /** Makes a connection of its own. */
  ssh(options: readonly string[], command: string): Argv;
}

export async function withTunnelTestbed<Result>(
  link: LinkName,
  delayMs: number,
  use: (testbed: TunnelTestbed) => Promise<Result>,
): Promise<Result> {
  const mesh = await TestMesh.start({ split: true });
  let sshd: Sshd | undefined;
  try {
    sshd = await Sshd.start(join(mesh.root, "sshd"));
    const addedMs = link === "loopback" ? 0 : delayMs;
    const [toMesh, toSshd] = [
      await delayPort(mesh, mesh.ports.publisher, addedMs),
      await delayPort(mesh, sshd.port, addedMs),
    ];
    const serverOf = (end: LinkName): string => (end === link ? `127.0.0.1:${toMesh.port}` : mesh.address);
    const [{ host }, sshOptions] = [sshd, sshOptionsOf(sshd, toSshd.port)];
    const testbed: TunnelTestbed = {
      mesh,
      member: "member",
      where: link === "loopback" ? link : `${delayMs} ms between ${link} and publisher`,
      relays: { muster: toMesh.relay, ssh: toSshd.relay },
      startAgent: (id) => mesh.startAgent(id, "--server", serverOf("agent")),
      // Both commands start through env, so that neither has one more program to start.
      muster: (...args) => [
        "env",
        `MUSTER_SERVER=${serverOf("caller")}`,
        process.execPath,
        musterPath,
        "--dir",
        mesh.dir,
        ...args,
      ],
      ssh: (options, command) => ["env", "ssh", ...sshOptions, ...options, host, command],
    };
    await testbed.startAgent(testbed.member);
    await mesh.untilOnline(testbed.member);
    return await use(testbed);
  } finally {
    await mesh.stop();
    await sshd?.stop();
  }
}

function sshOptionsOf(sshd: Sshd, port: number): string[] {
  const options = {
    User: sshd.user,
    Port: port,
    IdentityFile: sshd.identityFile,
    IdentitiesOnly: "yes",
    UserKnownHostsFile: sshd.knownHostsFile,
    HostKeyAlias: `[${sshd.host}]:${sshd.port}`,
    ControlPath: "none",
    // Since OpenSSH 9.5, ssh holds keystrokes back on purpose, which would flatter muster.
    IgnoreUnknown: "ObscureKeystrokeTiming",
    ObscureKeystrokeTiming: "no",
  };
  return ["-F", "none", ...Object.entries(options).flatMap(([name, value]) => ["-o", `${name}=${value}`])];
}
