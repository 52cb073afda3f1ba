import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { luaModule } from "./scripts/lib/lua-module.js";

const long = "test/**/*.long.test.ts";

/**
 * vitest starts the largest files first. These go before them, or they would run alone at the end. Those that compute
 * take turns with those that mostly wait, so that the CPU is neither idle nor swamped.
 */
const first = [
  "e2e/manual",
  "e2e/help",
  "interop/install.long",
  "faults/faults.long",
  "faults/full-redis.long",
  "faults/agent-folder.long",
  "interop/upgrade.long",
  "interop/scale-out.long",
  "interop/playbooks.long",
  "faults/upgrades.long",
  "e2e/agent-upgrade.long",
  "interop/module-results.long",
  "e2e/upkeep.long",
  "e2e/manual.long",
  "faults/tunnels.long",
  "e2e/npm-start.long",
  "e2e/transfer.long",
  "browser/accessibility.long",
  "faults/silent-links.long",
  "interop/modules.long",
  "e2e/reactor.long",
  "interop/compose.long",
  "faults/state-machine.long",
  "browser/jobs.long",
  "interop/s3.long",
  "interop/play-records.long",
  "faults/redis-cluster.long",
  "e2e/limits.long",
];

function placeOf({ moduleId }: TestSpecification): number {
  const place = first.findIndex((name) => moduleId.endsWith(`/test/${name}.test.ts`));
  return place < 0 ? first.length : place;
}

class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => placeOf(a) - placeOf(b));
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
          // Three keep two cores busy.
          maxWorkers: 3,
          env: { TEST_SUITE: "quick" },
          globalSetup: ["test/support/global-setup.ts"],
        },
      },
      {
        extends: true,
        test: {
          name: "long",
          include: [long],
          // These spend more of their time waiting for deadlines.
          maxWorkers: 4,
          // Projects with different numbers of workers cannot run together.
          sequence: { groupOrder: 1 },
          globalSetup: ["test/support/global-setup.ts"],
        },
      },
    ],
  },
});
