import { resolve } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { program } from "./programs.ts";

/** Debian's Chromium, without a window. The flags keep it from calling any host by itself. */
export async function launchChromium(): Promise<Browser> {
  return chromium.launch({
    executablePath: resolve("test/support/chromium.sh"),
    env: { ...process.env, CHROMIUM: await program("chromium") },
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ],
  });
}
