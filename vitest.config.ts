import { defineConfig } from "vitest/config";

const long = "test/**/*.long.test.ts";

export default defineConfig({
  plugins: [
    {
      name: "programs-as-text",
      transform: (source, id) => (/\.(lua|py)$/.test(id) ? `export default ${JSON.stringify(source)};` : undefined),
    },
  ],
  test: {
    // Most of the time goes on waiting for processes and deadlines, not on computing.
    maxWorkers: 3,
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
