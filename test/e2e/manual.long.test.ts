// The pages of the manual that need npm's registry, grpcurl or a Node that can be carried. manual.test.ts has the others.
import { mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { onTestFinished, test } from "vitest";
import { copyCheckout } from "../support/fresh-checkout.ts";
import { InstalledAgent } from "../support/installed-agent.ts";
import { pagesThatPackTheRelease } from "../support/manual/markdown.ts";
import { Reader } from "../support/manual/reader.ts";
import { program, uses } from "../support/programs.ts";

await uses("curl", "git", "grpcurl");

/** A reader with a checkout of their own, since `npm start` builds in it. */
async function readerWithCheckout(): Promise<Reader> {
  const reader = await Reader.create();
  onTestFinished(() => reader.leave());
  const checkout = join(reader.homeOf(), "muster");
  copyCheckout(checkout);
  // npm-start.long.test.ts begins without them.
  symlinkSync(resolve("node_modules"), join(checkout, "node_modules"));
  reader.replace("npm start", `npm start -- --port ${reader.port}`);
  return reader;
}

test("a reader gets what the tutorial shows", async () => {
  const reader = await readerWithCheckout();
  const home = reader.homeOf("web-1");
  reader.install("curl", await program("curl"), "--noproxy", "127.0.0.1");
  // In place of a second host.
  reader.install("ssh", "sh", "-c", `shift; cd ${home}; HOME=${home} exec "$@"`, "ssh");
  new InstalledAgent(reader, "web-1", join(home, "muster-agent"));
  await reader.follow("docs/tutorial.md");
}, 420_000);

test.each(pagesThatPackTheRelease)("a reader gets what %s shows", async (path) => {
  const reader = await Reader.inLab();
  onTestFinished(() => reader.leave());
  await reader.follow(path);
});

test("a reader gets what guides/from-a-service.md shows", async () => {
  const reader = await Reader.inLab();
  onTestFinished(() => reader.leave());
  reader.install("grpcurl", await program("grpcurl"));
  // The guide asks for the package to be installed. install.long.test.ts does that with npm.
  const modules = join(reader.homeOf(), "muster-lab/node_modules");
  mkdirSync(modules);
  symlinkSync(resolve("."), join(modules, "muster-mesh"));
  await reader.follow("docs/guides/from-a-service.md");
});
