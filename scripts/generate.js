// Writes packages/protocol/src/generated from the .proto files. With --check it writes nothing,
// and fails if what is there is out of date.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { transformSync } from "esbuild";
import protobuf from "protobufjs";
import descriptor from "protobufjs/ext/descriptor/index.js";

const root = join(import.meta.dirname, "..");
const destination = join(root, "packages/protocol/src/generated");
const protoDir = join(root, "proto");
const protoFiles = readdirSync(join(protoDir, "muster/v1"))
  .sort()
  .map((name) => `muster/v1/${name}`);

/** @type {(name: string, args: string[]) => Buffer} */
const tool = (name, args) =>
  execFileSync(join(root, "node_modules/.bin", name), args, { cwd: root, maxBuffer: 2 ** 26 });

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
 * A table of the RPCs, as a type and as data, and the messages' codecs. Making those at run time would take
 * a third of a command's start.
 * @param {string} out
 */
function writeSchema(out) {
  const schema = new protobuf.Root();
  schema.resolvePath = (_origin, path) => join(protoDir, path);
  schema.loadSync(protoFiles);
  const json = join(out, "schema.json");
  writeFileSync(json, JSON.stringify(schema.toJSON()));
  const without = ["create", "verify", "delimited", "comments", "service", "typeurl"].map((part) => `--no-${part}`);
  const codecs = tool("pbjs", ["--target", "static-module", "--wrap", "es6", "--es6", ...without, json])
    .toString()
    .replace('import * as $protobuf from "protobufjs/minimal"', 'import $protobuf from "protobufjs/minimal.js"');
  rmSync(json);
  writeFileSync(join(out, "codecs.js"), transformSync(codecs, { minify: true, lineLimit: 2000 }).code);
  writeFileSync(join(out, "codecs.d.ts"), "export const muster: { readonly v1: Record<string, unknown> };\n");

  /** @type {(method: protobuf.Method) => string} */
  const row = ({ name, requestType, responseType, requestStream, responseStream }) =>
    `    ${name}: { kind: "${requestStream ? "stream" : "one"}-${responseStream ? "stream" : "one"}"; ` +
    `request: api.${requestType}; requestInit: api.${requestType}Init; ` +
    `response: api.${responseType}; responseInit: api.${responseType}Init };\n`;
  const apis = /** @type {protobuf.Namespace} */ (schema.lookup("muster.v1")).nestedArray.filter(
    (item) => item instanceof protobuf.Service,
  );
  const services = apis.map(({ name, methodsArray }) => `  ${name}: {\n${methodsArray.map(row).join("")}  };\n`);
  const rpcs = Object.fromEntries(apis.map((api) => [api.name, api.toJSON().methods]));
  writeFileSync(join(out, "rpcs.json"), `${JSON.stringify(rpcs, null, 1)}\n`);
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
