// Writes packages/protocol/src/generated from the .proto files. Every build runs it, and nothing of it is committed.
//
//   muster/v1/*.ts, index.ts   the messages' types, from proto-loader's generator
//   apis.ts                    each RPC's kind, request and response, as a type
//   schema.json                the parsed .proto files, from which protobufjs makes its codecs at run time
//   descriptors.json           the compiled .proto files with their comments, for server reflection
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import protobuf from "protobufjs";
import descriptor from "protobufjs/ext/descriptor/index.js";
import { root } from "./lib/root.js";

const destination = join(root, "packages/protocol/src/generated");
const standardDir = "packages/protocol/standard";

/** @type {(folder: string, suffix: RegExp) => string[]} */
const filesIn = (folder, suffix) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => suffix.test(name))
    .sort();

/** @type {(name: string, args: string[]) => Buffer} */
const tool = (name, args) =>
  execFileSync(join(root, "node_modules/.bin", name), args, { cwd: root, maxBuffer: 2 ** 26 });

const protoFiles = ["proto", standardDir].flatMap((folder) =>
  filesIn(join(root, folder), /\.proto$/).map((name) => join(root, folder, name)),
);

/** @returns {Record<string, string>} the text of each file, by its path */
function messageTypes() {
  const out = mkdtempSync(join(tmpdir(), "muster-generate-"));
  try {
    tool("proto-loader-gen-types", [
      // These four must match `asObjects` in packages/protocol/src/schema.ts.
      ...["--longs=Number", "--enums=String", "--defaults", "--oneofs"],
      ...["--includeComments", "--inputTemplate=%sInit", "--outputTemplate=%s", "--importFileExtension=.ts"],
      ...["--grpcLib=@grpc/grpc-js", "--includeDirs=proto", `--outDir=${out}`, "--", ...protoFiles],
    ]);
    // The rest of its output describes grpc-js's callback API, which nothing here uses.
    const paths = filesIn(out, /\/\w+(?<!Service)\.ts$/);
    const exports = paths.map((path) => {
      const name = basename(path, ".ts");
      return `export type { ${name}, ${name}Init } from "./${path}";\n`;
    });
    const files = paths.map((path) => [path, readFileSync(join(out, path), "utf8")]);
    return { ...Object.fromEntries(files), "index.ts": exports.join("") };
  } finally {
    rmSync(out, { recursive: true, force: true });
  }
}

/** @param {protobuf.Root} schema */
function rpcTypes(schema) {
  /** @type {(method: protobuf.Method) => string} */
  const row = ({ name, requestType, responseType, requestStream, responseStream }) =>
    `    ${name}: { kind: "${requestStream ? "stream" : "one"}-${responseStream ? "stream" : "one"}"; ` +
    `request: api.${requestType}; requestInit: api.${requestType}Init; ` +
    `response: api.${responseType}; responseInit: api.${responseType}Init };\n`;
  const services = /** @type {protobuf.Namespace} */ (schema.lookup("muster.v1")).nestedArray
    .filter((item) => item instanceof protobuf.Service)
    .map(({ name, methodsArray }) => `  ${name}: {\n${methodsArray.map(row).join("")}  };\n`);
  return `import type * as api from "./index.ts";\n\nexport interface Apis {\n${services.join("")}}\n`;
}

/** @returns {string[]} one FileDescriptorProto for each file, in base64 */
function descriptors() {
  const health = ["node_modules/grpc-health-check/proto", "--exclude-source-info"];
  const files = [[], [standardDir], health].flatMap((input) => {
    const set = descriptor.FileDescriptorSet.decode(
      tool("buf", ["build", ...input, "--as-file-descriptor-set", "--output=-"]),
    );
    return /** @type {{ file: protobuf.Message[] }} */ (/** @type {unknown} */ (set)).file;
  });
  return files.map((file) => Buffer.from(descriptor.FileDescriptorProto.encode(file).finish()).toString("base64"));
}

/**
 * Touches only the files that differ, so that a test or an editor that is reading the folder is not disturbed.
 * @param {Record<string, string>} files
 */
function update(files) {
  for (const [name, text] of Object.entries(files)) {
    const path = join(destination, name);
    mkdirSync(dirname(path), { recursive: true });
    if (!existsSync(path) || readFileSync(path, "utf8") !== text) writeFileSync(path, text);
  }
  for (const name of filesIn(destination, /\.\w+$/)) if (!(name in files)) rmSync(join(destination, name));
}

const schema = new protobuf.Root();
schema.resolvePath = (_origin, path) => resolve(root, "proto", path);
schema.loadSync(protoFiles);

update({
  ...messageTypes(),
  "apis.ts": rpcTypes(schema),
  "schema.json": `${JSON.stringify(schema.toJSON(), null, 2)}\n`,
  "descriptors.json": `${JSON.stringify(descriptors(), null, 2)}\n`,
});
