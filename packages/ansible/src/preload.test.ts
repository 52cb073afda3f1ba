import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Ansible } from "../../../test/support/ansible.ts";
import { scratchDir } from "../../../test/support/muster.ts";
import { runToEnd } from "../../../test/support/process.ts";
import { uses } from "../../../test/support/programs.ts";

await uses("debian-ansible", "python3");

const script = `
import gc, os, sys
from preload import preload

preload("local")
if os.fork() == 0:
    print("ansible.plugins.action.copy" in sys.modules, gc.get_freeze_count() > 0)
else:
    os.wait()
`;

test("a worker that Ansible forks has the common actions already, and a frozen heap", async () => {
  const dir = scratchDir();
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const { python, env } = await Ansible.install("debian-ansible", dir, dir);
  const cwd = join(import.meta.dirname, "../collection/plugins/plugin_utils");
  expect(await runToEnd(python, ["-B", "-c", script], { cwd, env })).toMatchObject({ stdout: "True True\n" });
});
