import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sleep } from "@muster/base";
import { Channel, type ChannelOptions } from "@muster/transport";
import { TestMesh } from "../test/support/test-mesh.ts";
import { once, type Row } from "./row.ts";
import { liveBytesOf, withMemoryProbe } from "./soak/run.ts";

const readers = 20;
const MiB = 2 ** 20;

/**
 * Compares the memory that the services hold for a caller that has stopped reading with what the caller has yet to
 * read.
 */
export async function stalledReaders(): Promise<Row[]> {
  const mesh = await TestMesh.start({ agents: ["a"], split: true, env: withMemoryProbe });
  const read = (...path: string[]): string => readFileSync(join(...path), "utf8");
  const channels: Channel[] = [];
  const dial = (credentials: Pick<ChannelOptions, "token" | "identity">): Channel => {
    const channel = new Channel({
      address: mesh.address,
      service: "publisher",
      ca: read(mesh.dir, "ca.pem"),
      ...credentials,
    });
    channels.push(channel);
    return channel;
  };
  async function liveBytes(): Promise<number> {
    // Until every buffer on the way has filled.
    await sleep(5000);
    return (await Promise.all([...mesh.services.values()].map(liveBytesOf))).reduce((sum, bytes) => sum + bytes);
  }
  async function measure(work: string, open: () => AsyncGenerator<unknown>): Promise<Row> {
    const before = await liveBytes();
    for (let i = 0; i < readers; i++) await open().next();
    const ours = once(((await liveBytes()) - before) / readers / MiB);
    return { work, against: "what it has yet to read", unit: "MiB", ours, theirs: once(32) };
  }

  try {
    const { token } = JSON.parse(read(mesh.dir, "client.json"));
    const identity = {
      cert: JSON.parse(read(mesh.agentDir("a"), "agent.json")).cert,
      key: read(mesh.agentDir("a"), "key.pem"),
    };
    const sha256 = await mesh.client.upload(randomBytes(32 * MiB));
    const half = `yes | head -c ${16 * MiB}`;
    const job = mesh.client.run("a", "cmd.run", { args: [`${half}; ${half} >&2`], files: [sha256] });
    await job.results();
    const jobId = await job.id;
    const grantId = (await dial({ token }).stub("JobResultService").GetJob({ jobId })).job?.grantId;
    return [
      await measure("the services' memory for a stalled watcher", () =>
        dial({ token }).stub("JobResultService").WatchJob({ jobId }),
      ),
      await measure("the same for a stalled download", () =>
        dial({ identity }).stub("FileService").Fetch({ grantId, sha256 }),
      ),
    ];
  } finally {
    for (const channel of channels) channel.close();
    await mesh.stop();
  }
}
