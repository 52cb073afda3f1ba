import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [
    {
      name: "programs-as-text",
      transform: (source, id) => (/\.(lua|py)$/.test(id) ? `export default ${JSON.stringify(source)};` : undefined),
    },
  ],
  test: {
    include: ["{packages,services}/*/src/**/*.test.ts", "{test,scripts}/**/*.test.ts"],
    globalSetup: ["test/support/global-setup.ts"],
    // Most of the time goes on waiting for processes and deadlines, not on computing.
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
