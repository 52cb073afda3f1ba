import { describe, expect, test } from "vitest";
import { boxHop, Gateway } from "../support/contexts.ts";
import { contextFiles, fileContract, text } from "../support/file-contract.ts";
import { program } from "../support/programs.ts";

describe("the files of a context with the oldest Python", () => fileContract(contextFiles("python3.6")));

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
  await run.place.release();
});
