import { join } from "node:path";
import { runToEnd } from "./process.ts";
import type { TestMesh } from "./test-mesh.ts";

/** Where the file service keeps an upload. */
export function contentPath(mesh: TestMesh, sha256: string): string {
  return join(mesh.dir, "file", "contents", sha256.slice(0, 2), sha256);
}

/**
 * The files of the file service that hold this text. The service renames and deletes files in the background, as
 * output moves and contents expire, so a search that loses a file on the way begins again.
 */
export async function storedFilesWith(mesh: TestMesh, text: string): Promise<string[]> {
  for (let attempt = 1; ; attempt++) {
    const { code, stdout, stderr } = await runToEnd("grep", ["-rlF", "--", text, join(mesh.dir, "file")]);
    if (code === 0 || code === 1) return stdout.split("\n").filter(Boolean);
    if (attempt === 20) throw new Error(stderr);
  }
}
