import { MusterError } from "@muster/protocol";
import { metaContent } from "../meta.ts";
import type { Screen } from "./screen.ts";

/** Fetches the terminal's code, and draws a terminal in `parent` until `signal` aborts. */
export async function openScreen(parent: HTMLElement, label: string, signal: AbortSignal): Promise<Screen> {
  const { Screen } = await import("./screen.ts").catch((cause: unknown) => {
    // A browser remembers a failed import. And after an upgrade of the mesh, the file has another name.
    throw new MusterError("UNAVAILABLE", "the terminal could not be loaded: load the page again", { cause });
  });
  await Screen.loadFont();
  signal.throwIfAborted();
  const screen = new Screen(parent, { label, nonce: metaContent("style-nonce") });
  signal.addEventListener("abort", () => screen.dispose());
  return screen;
}
