import { defineConfig } from "vitest/config";
import shared from "../../vitest.config.ts";

// These files end in .vm.ts, so that no other run of vitest finds them.
export default defineConfig({
  plugins: shared.plugins,
  test: {
    include: ["test/vm/*.vm.ts"],
    globalSetup: ["test/vm/global-setup.ts"],
    server: shared.test?.server,
    // An emulated machine keeps a core busy, and is ten or more times slower than its host.
    fileParallelism: false,
    testTimeout: 1_800_000,
    hookTimeout: 1_800_000,
    reporters: ["verbose"],
  },
});
