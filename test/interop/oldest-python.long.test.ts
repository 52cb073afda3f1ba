import { expect, test } from "vitest";
import { rootTestsWanted } from "../support/as-root.ts";
import { boxHop, Gateway } from "../support/contexts.ts";
import { shellLine, withLoginRules } from "../support/login-rules.ts";
import { program, uses } from "../support/programs.ts";
import { installSudo } from "../support/users.ts";

await uses("python3.6");

test("the oldest Python that a context may have reads its machine's disks and uptime", async () => {
  const { leased } = await new Gateway().begin([boxHop("box", { python: await program("python3.6") })]);
  expect(leased.facts).toMatchObject({ uptime: expect.any(Number), disks: { "/": { total: expect.any(Number) } } });
});

test.runIf(rootTestsWanted)("the oldest Python that a context may have logs in and uses sudo", async () => {
  installSudo();
  const python = await program("python3.6");
  const hop = { method: "user", name: "here", login: "root", by: "sudo", user: "root", python } as const;
  expect(await new Gateway().sh([hop], "echo $SUDO_USER")).toMatchObject({ code: 0, stdout: "root\n" });
});

test.runIf(rootTestsWanted)("the oldest Python that a context may have calls PAM", async () => {
  const gateway = new Gateway();
  const words = [...withLoginRules(gateway.dir), await program("python3.6")];
  const python = gateway.addProgram("ruled", `exec ${shellLine(words)} "$@"`);
  const hop = { method: "user", name: "here", user: "root", python } as const;
  expect(await gateway.sh([hop], "umask; echo $EXPANDED")).toMatchObject({ stdout: "0077\n/root/bin\n" });
});
