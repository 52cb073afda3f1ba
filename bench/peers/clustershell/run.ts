import type { Row } from "../../row.ts";
import { compareCopyToAll } from "../copy-to-all.ts";
import { answersIn, compareFanOut, echoCall } from "../fan-out.ts";
import { homesOf } from "../homes.ts";
import { PeerTestbed } from "../testbed.ts";
import { ClusterShell } from "./clustershell.ts";

const hostCount = 20;

export function clusterShellCalls(rounds: number): Promise<Row[]> {
  return PeerTestbed.with(hostCount, async (testbed) => {
    const clusterShell = await ClusterShell.on(testbed);
    const library = clusterShell.startLibrary();
    const script = echoCall.args.join(" ");
    const peer = {
      against: "ClusterShell",
      command: async () => answersIn(await clusterShell.clush(script), /^(\S+): (.*)$/gm),
      library: () => library.call(script),
    };
    return compareFanOut(testbed.mesh, echoCall, peer, rounds);
  });
}

export function clusterShellCopy(rounds: number): Promise<Row[]> {
  return PeerTestbed.with(hostCount, async (testbed) => {
    const clusterShell = await ClusterShell.on(testbed);
    const copy = (source: string, name: string) => clusterShell.copy(source, homesOf(testbed.mesh), name);
    return compareCopyToAll(testbed.mesh, { against: "`clush --copy`", copy }, rounds);
  });
}
