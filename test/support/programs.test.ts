import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { program, uses } from "./programs.ts";

await uses("grpc_python_plugin", "protoc", "python-grpc");

const run = promisify(execFile);

test("refuses a program that the file has not named", async () => {
  await expect(program("nginx")).rejects.toThrow('await uses("nginx")');
});

test("keeps a program from conda-forge out of the quick suite", async () => {
  await expect(uses("grpcurl")).rejects.toThrow("belongs in a .long.test.ts file");
});

test("generates Python stubs that use well-known types and import under python-grpc", async () => {
  const cwd = await mkdtemp(join(tmpdir(), "muster-stubs-"));
  onTestFinished(() => rm(cwd, { recursive: true }));
  await writeFile(
    join(cwd, "clock.proto"),
    `syntax = "proto3";
     import "google/protobuf/duration.proto";
     message Wait { optional google.protobuf.Duration time = 1; }
     service Clock { rpc Sleep(Wait) returns (Wait); }`,
  );
  const plugin = `--plugin=protoc-gen-grpc=${await program("grpc_python_plugin")}`;
  await run(await program("protoc"), ["-I.", plugin, "--python_out=.", "--grpc_out=.", "clock.proto"], { cwd });

  const script = "import clock_pb2, clock_pb2_grpc; print(clock_pb2.Wait(time={'seconds': 3}).time.ToJsonString())";
  const { stdout } = await run(await program("python-grpc"), ["-c", script], { cwd });
  expect(stdout).toBe("3s\n");
});
