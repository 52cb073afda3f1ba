import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { program, uses } from "../../../test/support/programs.ts";

await uses("python3");

const folder = "/tmp/ansible-tmp-1";
const make = `( umask 77 && mkdir -p "\` echo /tmp \`"&& mkdir "\` echo ${folder} \`" && echo ansible-tmp-1="\` echo ${folder} \`" )`;
const remove = `rm -f -r ${folder}/ > /dev/null 2>&1`;
const params = JSON.stringify({ _ansible_tmpdir: `${folder}/` });

const script = `
import json, sys
from temporary import TemporaryFolders

folders = TemporaryFolders()
print(json.dumps([getattr(folders, name)(*args) for name, *args in json.load(sys.stdin)], default=bytes.decode))
`;

/** Calls methods of one TemporaryFolders of the connection plugin, and returns their results. */
async function resultsOf(...calls: [method: string, ...args: string[]][]): Promise<unknown[]> {
  const cwd = join(import.meta.dirname, "../collection/plugins/plugin_utils");
  const options = { cwd, input: JSON.stringify(calls), encoding: "utf8" } as const;
  return JSON.parse(execFileSync(await program("python3"), ["-B", "-c", script], options));
}

test("a task that only inspects a file never makes or removes its folder", async () => {
  expect(
    await resultsOf(
      ["simulate", make],
      ["params_without_pending", "ansible.modules.stat", params],
      ["simulate", remove],
    ),
  ).toEqual([`ansible-tmp-1=${folder}\n`, '{"_ansible_tmpdir":null}', ""]);
});

test("a task that needs its folder makes it and removes it, and skips only the chmod", async () => {
  const results = await resultsOf(
    ["simulate", make],
    ["params_without_pending", "ansible.modules.copy", params],
    ["take_pending"],
    ["mode_to_put", `${folder}/source`],
    ["simulate", `chmod u+x ${folder}/ ${folder}/source`],
    ["simulate", remove],
  );
  expect(results.slice(1)).toEqual([null, [make], "0700", "", null]);
});
