// Runs a shell command on a target: node run.js '*' 'uname -sr'
import { connect, MusterError } from "muster-mesh";

const [target = "*", command = "uname -sr"] = process.argv.slice(2);

let mesh;
try {
  // Like the command, it looks in MUSTER_DIR and then in ~/.muster.
  mesh = await connect();
  for await (const { agent, status, stdout = "", stderr = "", error } of mesh.run(target, "cmd.run", {
    args: [command],
  })) {
    console.log(`${agent} ${status}: ${error ?? (stdout + stderr).trimEnd()}`);
    if (status !== "succeeded") process.exitCode = 1;
  }
} catch (error) {
  // A run that fails is a result. Only a job that cannot be published or followed throws.
  if (!(error instanceof MusterError)) throw error;
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 2;
} finally {
  await mesh?.close();
}
