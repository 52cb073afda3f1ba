// Loaded into a process with --import. At SIGUSR2 it collects its garbage, and prints how many bytes are still in use.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

process.on("SIGUSR2", () => {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc(); gc()");
  const { heapUsed, external } = process.memoryUsage();
  console.log(`live ${heapUsed + external}`);
});
