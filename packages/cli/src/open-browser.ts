import { messageOf } from "@muster/base";
import open from "open";
import { warn } from "./display/terminal.ts";

/** The link has been printed, so a machine with no browser is no failure. */
export async function openBrowser(link: string): Promise<void> {
  const complain = (error: unknown): void => warn(`open the link yourself, as no browser started: ${messageOf(error)}`);
  // The link comes from the mesh, and a desktop would open any kind of URL.
  if (!/^https?:\/\//.test(link)) return complain("the link is not a web address");
  // A browser outlives the command, and must not inherit its token.
  delete process.env.MUSTER_TOKEN;
  await open(link).then((child) => child.once("error", complain), complain);
}
