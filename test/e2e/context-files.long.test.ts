import { join } from "node:path";
import { LocalFiles } from "@muster/transfer";
import { describe, expect, test } from "vitest";
import { boxHop, Gateway } from "../support/contexts.ts";
import { contextFiles, fileContract, text } from "../support/file-contract.ts";
import { shellIn } from "../support/file-tools.ts";
import { program, uses } from "../support/programs.ts";

await uses("conda-cp", "python3", "python3.6", "setfacl");

describe("the files of a context with the oldest Python", () => fileContract(contextFiles("python3.6")));

test("with a GNU cp that was built without extended attributes, the agent writes in place and loses nothing", async () => {
  const gateway = new Gateway();
  const sh = await shellIn(gateway.dir);
  sh("echo old > f; setfattr -n user.a -v b f");
  gateway.addProgram("cp", `exec ${await program("conda-cp")} "$@"`);
  expect(await new LocalFiles().write(join(gateway.dir, "f"), text("new"))).toEqual({ inPlace: true });
  expect(sh("cat f; getfattr --only-values -n user.a f")).toBe("newb");
});

test.each(["python3", "python3.6"] as const)("%s in the C locale passes any text through two hops", async (name) => {
  const gateway = new Gateway();
  const python = gateway.addProgram("c-python", `LC_ALL=C exec ${await program(name)} "$@"`);
  const run = await gateway.begin([boxHop("outer", { python }), boxHop("inner", { python })], { env: { WORD: "é😀" } });
  await run.host.write(await run.host.scratch("ü"), text(""));
  const exit = run.sh('echo "$WORD" ü $$; sleep 60');
  await run.pids();
  run.stop.abort();
  expect(await exit).toMatchObject({ stopped: "request" });
  expect(run.output()).toMatch(/^é😀 ü/);
  await run.leased.release();
});
