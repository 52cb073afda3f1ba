import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

function workspace(folder: string, ...dependencies: string[]): Record<string, string> {
  const manifest = {
    name: `@muster/${folder.split("/")[1]}`,
    exports: { ".": "./src/index.ts" },
    dependencies: Object.fromEntries(dependencies.map((name) => [name, "*"])),
  };
  return { [`${folder}/package.json`]: JSON.stringify(manifest), [`${folder}/src/index.ts`]: "" };
}

/** A checkout that keeps every rule, and uses every exception. */
const validCheckout = {
  "package.json": JSON.stringify({ workspaces: ["packages/*", "services/*"], dependencies: { ioredis: "*" } }),
  ...workspace("packages/agent", "@muster/protocol"),
  ...workspace("packages/ansible"),
  ...workspace("packages/cli", "@muster/file"),
  ...workspace("packages/protocol"),
  ...workspace("packages/runtime", "ioredis"),
  ...workspace("services/context"),
  ...workspace("services/file", "ioredis", "@muster/runtime"),
  "packages/agent/src/index.ts": 'import "node:fs"; import "./link.ts";',
  "packages/agent/src/link.ts": 'export * from "@muster/protocol";',
  "packages/agent/src/link.test.ts": 'import "vitest"; import "@muster/file"; import "../../../test/support/a.ts";',
  "packages/cli/src/index.ts": 'await import("@muster/file");',
  "packages/runtime/src/index.ts": 'import "ioredis";',
  "services/file/src/index.ts": 'import "@muster/runtime";\nexport type Id = string;',
  "services/file/src/store.ts": 'import "ioredis"; import grant from "./grant.lua";',
  "services/file/src/grant-store.ts": 'import "ioredis";',
  "services/file/src/grant.lua": "return 1",
};

function checkWith(files: Record<string, string>) {
  const root = mkdtempSync(join(tmpdir(), "muster-imports-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [file, text] of Object.entries({ ...validCheckout, ...files })) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), text);
  }
  return spawnSync(process.execPath, [join(import.meta.dirname, "check-imports.js"), root], { encoding: "utf8" });
}

test("passes a checkout that keeps the rules", () => {
  expect(checkWith({})).toMatchObject({ status: 0, stderr: "" });
});

test.each([
  ["services/file/src/a.ts", 'import "@muster/context";', "a service reaches another only through its API"],
  ["services/file/src/a.ts", 'import type {\n  A,\n} from "@muster/context";', "a service reaches another"],
  ["services/file/src/a.ts", 'export type * from "@muster/context";', "a service reaches another"],
  ["packages/runtime/src/a.ts", 'await import("@muster/file");', "only cli imports services"],
  ["packages/cli/src/a.ts", 'import { unused } from "yaml/util";', "packages/cli/package.json does not declare yaml"],
  ["packages/cli/src/a.ts", 'import "@muster/agent";', "does not declare @muster/agent"],
  ["packages/cli/src/a.ts", 'import "../../agent/src/link.ts";', "import @muster/agent by its name"],
  ["packages/cli/src/a.test.ts", 'import "../../agent/src/link.ts";', "import @muster/agent by its name"],
  ["services/file/src/restore.ts", 'import "ioredis";', "only runtime and a service's store"],
  ["packages/cli/src/store.ts", 'import "ioredis";', "only runtime and a service's store"],
])("refuses %s with %j", (file, text, problem) => {
  const { status, stderr } = checkWith({ [file]: text });
  expect(stderr).toContain(`${file} imports `);
  expect(stderr).toContain(problem);
  expect(status).toBe(1);
});

test("refuses a dependency that the published package would lack", () => {
  expect(checkWith(workspace("packages/ansible", "yaml"))).toMatchObject({
    status: 1,
    stderr: "packages/ansible/package.json declares yaml: it is not in the root's dependencies\n",
  });
});

test.each(["ioredis", "@muster/runtime", "@muster/ansible", "@muster/file"])(
  "traces how the agent loads %s",
  (name) => {
    const { status, stderr } = checkWith({ "packages/protocol/src/index.ts": `import "${name}";` });
    const chain = "packages/agent/src/index.ts > packages/agent/src/link.ts > packages/protocol/src/index.ts";
    expect(stderr).toContain(`${chain} imports ${name}: the agent must not load ${name}`);
    expect(status).toBe(1);
  },
);

test.each([
  ["values", 'import "./a.ts";'],
  ["types", 'import type { A } from "./a.ts";'],
  ["inline types", 'import { type A } from "./a.ts";'],
  ["re-exported types", 'export type * from "./a.ts";'],
  ["a dynamic import", 'await import("./a.ts");'],
])("refuses a cycle that is closed by %s", (_kind, text) => {
  const [a, b, c] = ["a", "b", "c"].map((name) => `services/file/src/${name}.ts`);
  expect(checkWith({ [a]: 'import "./b.ts";', [b]: 'import "./c.ts";', [c]: text })).toMatchObject({
    status: 1,
    stderr: `${a} > ${b} > ${c} > ${a}: imports form a cycle\n`,
  });
});

test("refuses a cycle between packages", () => {
  const [ansible, protocol] = ["ansible", "protocol"].map((name) => `packages/${name}/src/index.ts`);
  const { stderr } = checkWith({
    ...workspace("packages/ansible", "@muster/protocol"),
    ...workspace("packages/protocol", "@muster/ansible"),
    [ansible]: 'import "@muster/protocol";',
    [protocol]: 'import "@muster/ansible";',
  });
  expect(stderr).toContain(`${protocol} > ${ansible} > ${protocol}: imports form a cycle`);
});

test("allows a cycle in generated code", () => {
  const files = {
    "packages/protocol/src/generated/a.ts": 'import "./b.ts";',
    "packages/protocol/src/generated/b.ts": 'import "./a.ts";',
  };
  expect(checkWith(files)).toMatchObject({ status: 0, stderr: "" });
});

test("allows two paths to the same file", () => {
  const files = {
    "packages/cli/src/a.ts": 'import "./b.ts"; import "./c.ts";',
    "packages/cli/src/b.ts": 'import "./c.ts";',
    "packages/cli/src/c.ts": "",
  };
  expect(checkWith(files)).toMatchObject({ status: 0, stderr: "" });
});
