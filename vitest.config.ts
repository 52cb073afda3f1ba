import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { luaModule } from "./scripts/lib/lua-module.js";

const long = "test/**/*.long.test.ts";

/** vitest starts the largest files first. These are small and take minutes, so they would run alone at the end. */
const slowest = /\/(faults|install|compose|help|manual)(\.long)?\.test\.ts$/;

class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isSlow = ({ moduleId }: TestSpecification): number => Number(slowest.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a));
  }
}

export default defineConfig({
  plugins: [
    { name: "lua", transform: (source, id) => (id.endsWith(".lua") ? luaModule(source) : undefined) },
    {
      name: "python",
      transform: (source, id) => (id.endsWith(".py") ? `export default ${JSON.stringify(source)};` : undefined),
    },
  ],
  test: {
    // Most of the time goes on waiting for processes and deadlines, not on computing.
    maxWorkers: 3,
    sequence: { sequencer: SlowestFirst },
    // Node loads this large file much sooner than vitest does, and nearly every test file imports it.
    server: { deps: { external: [/generated\/codecs\.js$/] } },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    projects: [
      {
        extends: true,
        test: {
          name: "quick",
          include: ["{packages,services}/*/src/**/*.test.ts", "{test,scripts}/**/*.test.ts"],
          exclude: [long],
          env: { TEST_SUITE: "quick" },
          globalSetup: ["test/support/global-setup.ts"],
        },
      },
      { extends: true, test: { name: "long", include: [long], globalSetup: ["test/support/global-setup.ts"] } },
    ],
  },
});
