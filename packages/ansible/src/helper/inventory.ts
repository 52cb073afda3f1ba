import type { Mesh } from "@muster/client";
import { mapConcurrently } from "@muster/transfer";
import type { Frame } from "./frames.ts";

export interface InventoryRequest {
  readonly op: "inventory";
  readonly target: string;
}

/** The members that the target matches, and the ids in each group. */
export async function inventory(mesh: Mesh, { target }: InventoryRequest): Promise<Frame> {
  const [{ members }, named] = await Promise.all([mesh.members(target), mesh.groups.list()]);
  const groups = new Map(named.map(({ name }) => [name, [] as string[]]));
  await mapConcurrently(named, async ({ name }) => {
    const { members } = await mesh.members(`N@${name}`);
    groups.set(
      name,
      members.map(({ id }) => id),
    );
  });
  return { head: { members, groups: Object.fromEntries(groups) } };
}
