import { join, resolve } from "node:path";
import { recapOf } from "../../test/support/ansible.ts";
import { race, rounded } from "../race.ts";
import type { Report } from "../report.ts";
import { Stage, type Way } from "./stage.ts";

/** mixed.yml on five hosts, over the mesh, over ssh and with Mitogen. */
export function runPlaybook(rounds: number): Promise<Report<object>> {
  return Stage.with(5, async (stage) => {
    const over = (way: Way) => async () => {
      const args = [resolve("test/fixtures/ansible/mixed.yml"), "-e", `root=${join(stage.mesh.root, "work")}`];
      const recap = recapOf(await stage.runAnsible(way, "ansible-playbook", args));
      if (!stage.hosts.every((host) => recap[host]?.startsWith("ok=20 "))) throw new Error(`${way}: a wrong recap`);
    };
    const times = await race({ muster: over("muster"), ssh: over("ssh"), mitogen: over("mitogen") }, { rounds });
    const [ssh, mitogen] = [times.ssh, times.mitogen].map(({ medianMs }) => rounded(medianMs / times.muster.medianMs));
    return { figures: { times, timesFasterThan: { ssh, mitogen } }, violations: [] };
  });
}
