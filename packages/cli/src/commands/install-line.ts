import type { InstallLine } from "@muster/client";
import { isLoopback } from "@muster/transport";
import { print, warn } from "../display/terminal.ts";

export const releaseHelp = "install this one of the mesh's releases (default: its own version)";

export function printLine({ line, url }: InstallLine): void {
  print(line);
  if (isLoopback(new URL(url).hostname.replace(/^\[|\]$/g, "")))
    warn(`the line fetches from ${url}, which is loopback; for other machines, give the publisher --web-url`);
}
