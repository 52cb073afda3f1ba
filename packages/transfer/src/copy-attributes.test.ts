import { closeSync, fchmodSync, fstatSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchDir } from "../../../test/support/muster.ts";
import { copyAttributes } from "./copy-attributes.ts";

test("files that come together share one cp, and each gets its own source's mode", async () => {
  const dir = scratchDir();
  const log = join(dir, "log");
  writeFileSync(join(dir, "cp"), `#!/bin/sh\necho cp >> ${log}\nPATH=/usr/bin:/bin exec cp "$@"\n`, { mode: 0o755 });
  vi.stubEnv("PATH", `${dir}:/usr/bin:/bin`);
  const modes = [0o640, 0o755, 0o604];
  const pairs = modes.map((mode) => {
    const [from, to] = ["from", "to"].map((name) => openSync(join(dir, `${name}-${mode}`), "w+", 0o600));
    fchmodSync(from, mode);
    return [from, to];
  });
  onTestFinished(() => {
    vi.unstubAllEnvs();
    for (const fd of pairs.flat()) closeSync(fd);
    rmSync(dir, { recursive: true });
  });

  expect(await Promise.all(pairs.map(([from, to]) => copyAttributes(from, to)))).toEqual(["done", "done", "done"]);
  expect(pairs.map(([, to]) => fstatSync(to).mode & 0o777)).toEqual(modes);
  expect(readFileSync(log, "utf8")).toBe("cp\n");
});
