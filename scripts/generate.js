// Writes packages/protocol/src/generated from the .proto files. With --check it writes nothing,
// and fails if what is there is out of date.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import protobuf from "protobufjs";
import descriptor from "protobufjs/ext/descriptor/index.js";

const root = join(import.meta.dirname, "..");
const destination = join(root, "packages/protocol/src/generated");
const protoDir = join(root, "proto");
const protoFiles = readdirSync(join(protoDir, "muster/v1"))
  .sort()
  .map((name) => `muster/v1/${name}`);

/** @type {(name: string, args: string[]) => Buffer} */
const tool = (name, args) => execFileSync(join(root, "node_modules/.bin", name), args, { cwd: root });

/**
 * The options must match those in packages/protocol/src/schema.ts.
 * @param {string} out
 */
function writeTypes(out) {
  tool("proto-loader-gen-types", [
    ...["--longs=Number", "--enums=String", "--defaults", "--oneofs", "--grpcLib=@grpc/grpc-js"],
    ...["--inputTemplate=%sInit", "--outputTemplate=%s", "--importFileExtension=.ts"],
    ...["--includeDirs=proto", `--outDir=${out}`, "--", ...protoFiles],
  ]);
  // Keep the messages. What it writes for services describes grpc-js's callback API, which nothing here uses.
  for (const name of readdirSync(out, { recursive: true, encoding: "utf8" })) {
    if (/^\w+\.ts$|Service\.ts$/.test(name)) rmSync(join(out, name));
  }
  const lines = ["google/protobuf", "muster/v1"].flatMap((folder) =>
    readdirSync(join(out, folder))
      .sort()
      .map((file) => {
        const name = basename(file, ".ts");
        return `export type { ${name}, ${name}Init } from "./${folder}/${file}";\n`;
      }),
  );
  writeFileSync(join(out, "index.ts"), lines.join(""));
}

/**
 * The parsed API, which loads much faster than .proto text, and a table of its RPCs as a type.
 * @param {string} out
 */
function writeSchema(out) {
  const schema = new protobuf.Root();
  schema.resolvePath = (_origin, path) => join(protoDir, path);
  schema.loadSync(protoFiles);
  writeFileSync(join(out, "schema.json"), `${JSON.stringify(schema.toJSON(), null, 1)}\n`);

  /** @type {(method: protobuf.Method) => string} */
  const row = ({ name, requestType, responseType, requestStream, responseStream }) =>
    `    ${name}: { kind: "${requestStream ? "stream" : "one"}-${responseStream ? "stream" : "one"}"; ` +
    `request: api.${requestType}; requestInit: api.${requestType}Init; ` +
    `response: api.${responseType}; responseInit: api.${responseType}Init };\n`;
  const services = /** @type {protobuf.Namespace} */ (schema.lookup("muster.v1")).nestedArray
    .filter((item) => item instanceof protobuf.Service)
    .map(({ name, methodsArray }) => `  ${name}: {\n${methodsArray.map(row).join("")}  };\n`);
  writeFileSync(
    join(out, "apis.ts"),
    `import type * as api from "./index.ts";\n\nexport interface Apis {\n${services.join("")}}\n`,
  );
}

/**
 * What server reflection hands out: buf's descriptors, which keep the comments.
 * @param {string} out
 */
function writeDescriptors(out) {
  const health = ["node_modules/grpc-health-check/proto", "--exclude-source-info"];
  const files = [[], health].flatMap((input) => {
    const set = descriptor.FileDescriptorSet.decode(
      tool("buf", ["build", ...input, "--as-file-descriptor-set", "--output=-"]),
    );
    return /** @type {{ file: protobuf.Message[] }} */ (/** @type {unknown} */ (set)).file;
  });
  const encoded = files.map((file) => Buffer.from(descriptor.FileDescriptorProto.encode(file).finish()));
  const text = encoded.map((bytes) => bytes.toString("base64"));
  writeFileSync(join(out, "descriptors.json"), `${JSON.stringify(text, null, 1)}\n`);
}

const scratch = mkdtempSync(join(tmpdir(), "muster-generate-"));
try {
  writeTypes(scratch);
  writeSchema(scratch);
  writeDescriptors(scratch);
  if (!process.argv.includes("--check")) {
    rmSync(destination, { recursive: true, force: true });
    cpSync(scratch, destination, { recursive: true });
  } else if (spawnSync("diff", ["--recursive", "--brief", destination, scratch], { stdio: "inherit" }).status !== 0) {
    console.error("The generated code is out of date: run `npm run generate`.");
    process.exitCode = 1;
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
