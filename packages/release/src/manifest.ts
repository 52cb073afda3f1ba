import { architectures, checkFormat, invalid, isVersion } from "@muster/protocol";
import { z } from "zod";

// A release is a tar.gz of one folder:
//
//   muster/release.json           the Manifest
//   muster/install.sh             what the line that installs runs
//   muster/bin/muster             the command
//   muster/lib/                   Node, and the npm package with its dependencies
//   muster/muster-agent.service   for an archive that is unpacked by hand

export const archiveFormat = 1;

const schema = z.object({
  format: z.literal(archiveFormat),
  version: z.string().refine(isVersion),
  arch: z.enum(Object.values(architectures)),
  /** The oldest glibc on which its Node runs. */
  glibc: z.string().regex(/^\d{1,3}\.\d{1,3}$/),
  /** The newest format of an agent's folder that it reads. */
  folderFormat: z.int().min(1).max(1_000_000),
});

export type Manifest = z.infer<typeof schema>;

export function parseManifest(bytes: Buffer): Manifest {
  let json: unknown;
  try {
    json = JSON.parse(String(bytes));
  } catch {
    throw invalid("its release.json is not JSON");
  }
  checkFormat("the archive", (json as Partial<Manifest> | null)?.format, archiveFormat);
  const { data, error } = schema.safeParse(json);
  if (error) throw invalid(`its release.json has no valid ${error.issues[0]?.path.join(".")}`);
  return data;
}
