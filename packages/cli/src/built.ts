import { fileURLToPath } from "node:url";

/** The path of something that the build puts beside the command. */
export function builtPath(name: string): string {
  return fileURLToPath(new URL(name, import.meta.url));
}
