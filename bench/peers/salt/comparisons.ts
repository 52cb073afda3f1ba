import { basename, join } from "node:path";
import { TestMesh } from "../../../test/support/test-mesh.ts";
import type { Row } from "../../row.ts";
import { compareCopyToAll, sourcesOf } from "../copy-to-all.ts";
import { compareFanOut, echoCall, pingCall } from "../fan-out.ts";
import { homesOf, startAgentAtHome } from "../homes.ts";
import { SaltCluster } from "./salt-cluster.ts";

const members = Array.from({ length: 20 }, (_, i) => `host-${i + 1}`);

const comparisons = { calls, copy };
export type SaltComparison = keyof typeof comparisons;

/** The same members twice: as agents of a mesh of four services, and as minions. Call it only inside the namespaces. */
export async function compareWithSalt(saltMaster: string, name: SaltComparison, rounds: number): Promise<Row[]> {
  const mesh = await TestMesh.start({ split: true });
  try {
    await Promise.all(members.map((id) => startAgentAtHome(mesh, id)));
    const dir = join(mesh.root, "salt");
    const salt = await SaltCluster.start({ saltMaster, dir, minions: members, fileRoot: sourcesOf(mesh) });
    return await comparisons[name](mesh, salt, rounds);
  } finally {
    await mesh.stop();
  }
}

async function calls(mesh: TestMesh, salt: SaltCluster, rounds: number): Promise<Row[]> {
  const against = `Salt ${await salt.version()}`;
  const library = salt.startLibrary();
  const rows: Row[] = [];
  for (const call of [pingCall, echoCall]) {
    const peer = {
      against,
      goal: { faster: 10 },
      command: () => salt.call(call.name, ...call.args),
      library: () => library.call([call.name, ...call.args]),
    };
    rows.push(...(await compareFanOut(mesh, call, peer, rounds)));
  }
  return rows;
}

async function copy(mesh: TestMesh, salt: SaltCluster, rounds: number): Promise<Row[]> {
  const getFile = (source: string, name: string) =>
    salt.call(
      "cp.get_file",
      `salt://${basename(source)}`,
      join(homesOf(mesh), "{{grains.id}}", name),
      "template=jinja",
    );
  return compareCopyToAll(mesh, { against: `Salt ${await salt.version()}'s \`cp.get_file\``, copy: getFile }, rounds);
}
