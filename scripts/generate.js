// Writes packages/protocol/src/generated from the .proto files, with protobufjs. Every build runs this script, and its
// output is not committed.
//
//   NAME.ts            the types of the messages in NAME.proto, with its comments
//   services.ts        every RPC's kind, request and response
//   codecs.js          protobufjs's encoders and decoders. Making them at run time would slow every command
//   descriptors.json   the .proto files as buf compiles them, comments included, for server reflection
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import protobuf from "protobufjs";
import descriptor from "protobufjs/ext/descriptor/index.js";
import { printServices, printTypes } from "./lib/proto-types.js";
import { root } from "./lib/root.js";

const destination = join(root, "packages/protocol/src/generated");
const standardDir = "packages/protocol/standard";

/** @type {(folder: string, suffix: RegExp) => string[]} */
const filesIn = (folder, suffix) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => suffix.test(name))
    .sort();

// By default buf makes a cache in the home folder, which the user may not have.
const env = { ...process.env, BUF_CACHE_DIR: join(root, "node_modules/.cache/buf") };

/** @type {(name: string, args: string[]) => Buffer} */
const tool = (name, args) =>
  execFileSync(join(root, "node_modules/.bin", name), args, { cwd: root, env, maxBuffer: 2 ** 26 });

const protoFiles = ["proto", standardDir].flatMap((folder) =>
  filesIn(join(root, folder), /\.proto$/).map((name) => join(root, folder, name)),
);

/**
 * @param {protobuf.NamespaceBase} namespace
 * @returns {protobuf.ReflectionObject[]} its messages, enums and services, and those of the packages in it
 */
function declarationsIn(namespace) {
  return namespace.nestedArray.flatMap((item) =>
    item.constructor === protobuf.Namespace ? declarationsIn(/** @type {protobuf.Namespace} */ (item)) : item,
  );
}

/**
 * @param {protobuf.Root} schema
 * @returns {Record<string, string>} the text of each file, by its name
 */
function typeScriptFiles(schema) {
  const declarations = declarationsIn(schema);
  const types = declarations.filter((item) => item instanceof protobuf.Type || item instanceof protobuf.Enum);
  // The well-known types are built into protobufjs, and so have no file.
  const fileOf = (/** @type {protobuf.ReflectionObject} */ item) =>
    `${basename(item.filename ?? "well-known", ".proto")}.ts`;
  const names = [...new Set(types.map(fileOf))].sort();
  return {
    ...Object.fromEntries(names.map((name) => [name, printTypes(types.filter((item) => fileOf(item) === name))])),
    "index.ts": names.map((name) => `export type * from "./${name}";\n`).join(""),
    "services.ts": printServices(declarations.filter((item) => item instanceof protobuf.Service)),
  };
}

function codecs() {
  const without = ["create", "verify", "delimited", "comments", "service", "typeurl"].map((part) => `--no-${part}`);
  const format = ["--target=static-module", "--wrap=es6", "--dependency=protobufjs/minimal.js"];
  const code = tool("pbjs", [...format, ...without, `--path=${join(root, "proto")}`, ...protoFiles]);
  // protobufjs is CommonJS, so Node finds its exports only under `default`.
  return definedOnFirstUse(String(code).replace("import * as $protobuf", "import $protobuf"));
}

/**
 * protobufjs defines all of its hundreds of messages as it loads, and a command uses a dozen.
 * @param {string} code
 */
function definedOnFirstUse(code) {
  const definition = /^( +)v1\.(\w+) = \(function\(\) \{$(.*?)^\1\}\)\(\);$/gms;
  return `${code.replace(definition, '$1onFirstUse(v1, "$2", () => {$3$1});')}
function onFirstUse(namespace, name, define) {
    const get = () => Object.defineProperty(namespace, name, { value: define() })[name];
    Object.defineProperty(namespace, name, { get, configurable: true });
}
`;
}

/** @returns {string[]} one FileDescriptorProto for each file, in base64 */
function descriptors() {
  const health = ["node_modules/grpc-health-check/proto", "--exclude-source-info"];
  const files = [["proto"], [standardDir], health].flatMap((input) => {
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
schema.loadSync(protoFiles, { alternateCommentMode: true }).resolveAll();

update({
  ...typeScriptFiles(schema),
  "codecs.js": codecs(),
  "codecs.d.ts":
    "type Messages = Record<string, unknown>;\n" +
    "export const muster: { v1: Messages; internal: { v1: Messages } };\nexport const google: { rpc: Messages };\n",
  "descriptors.json": `${JSON.stringify(descriptors(), null, 2)}\n`,
});
