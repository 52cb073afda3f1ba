// The pages of the manual that need npm's registry or grpcurl. manual.test.ts has the others.
import { mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { onTestFinished, test } from "vitest";
import { copyCheckout } from "../support/fresh-checkout.ts";
import { Reader } from "../support/manual/reader.ts";
import { program, uses } from "../support/programs.ts";

await uses("git", "grpcurl");

/** A reader with a checkout of their own, since `npm start` and `npm pack` build in it. */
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
  // In place of the scp that is not run.
  const tarball = "muster-mesh-0.2.0.tgz";
  symlinkSync(join(reader.homeOf(), "muster", tarball), join(reader.homeOf("web-1"), tarball));
  await reader.follow("docs/tutorial.md");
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
