import { expect, test } from "vitest";
import { rootTestsWanted } from "../support/as-root.ts";
import { Gateway } from "../support/contexts.ts";
import { program } from "../support/programs.ts";
import { installSudo } from "../support/users.ts";

test.runIf(rootTestsWanted)("the oldest Python that a context may have logs in and uses sudo", async () => {
  installSudo();
  const python = await program("python3.6");
  const hop = { method: "user", name: "here", login: "root", by: "sudo", user: "root", python } as const;
  expect(await new Gateway().sh([hop], "echo $SUDO_USER")).toMatchObject({ code: 0, stdout: "root\n" });
});
