import { isUtf8 } from "node:buffer";
import { formatBytes, invalid, limits } from "@muster/protocol";
import { gather, resolveLinks, sha256Of, verified } from "@muster/transfer";
import type { Host } from "../host/host.ts";
import { defineFunction } from "./function.ts";

/** Half of a value's limit, which leaves room for base64 or for JSON's escapes. */
const largestReadBytes = limits.valueBytes / 2;

const path = { type: "text", required: true, help: "Absolute, or from the run's working folder." } as const;

const octal = (mode: number): string => mode.toString(8).padStart(4, "0");

export const fileFunctions = [
  defineFunction({
    name: "file.read",
    summary: `Returns the content of a file of at most ${formatBytes(largestReadBytes)}.`,
    honoursCheck: true,
    parameters: { path, base64: { type: "boolean", named: true, help: "Return base64, for a file that is not text." } },
    async run({ path, base64 }, { host }) {
      const content = await gather(host.read(path), largestReadBytes);
      if (content === undefined)
        throw invalid(`${path} is over file.read's limit of ${formatBytes(largestReadBytes)}: use \`muster pull\``);
      if (!base64 && !isUtf8(content)) throw invalid(`${path} is not UTF-8 text: add base64=true`);
      const value = content.toString(base64 ? "base64" : "utf8");
      // JSON spells each control character in six bytes.
      if (Buffer.byteLength(JSON.stringify(value)) > limits.valueBytes)
        throw invalid(`${path} is not plain text: add base64=true`);
      return { value };
    },
  }),

  defineFunction({
    name: "file.write",
    summary: "Replaces a file at one stroke, keeping its owner and mode. A file that is already right is left alone.",
    honoursCheck: true,
    parameters: {
      path,
      content: { type: "text", help: "The new content, exactly." },
      base64: { type: "boolean", named: true, help: "The content is given as base64." },
      sha256: { type: "sha256", named: true, help: "Instead of content: an upload that comes with the job." },
      mode: { type: "mode", named: true, help: "Set this mode, such as 0644." },
      parents: { type: "boolean", named: true, help: "Make missing folders above it." },
    },
    async run({ path, content, base64, sha256: uploaded, mode, parents }, { host, uid, depot, check }) {
      if ((content === undefined) === (uploaded === undefined)) throw invalid("give either content or sha256");
      const inline = Buffer.from(content ?? "", base64 ? "base64" : "utf8");
      if (base64 && inline.toString("base64") !== content?.replace(/\s/g, ""))
        throw invalid("the content is not base64");
      const sha256 = uploaded ?? sha256Of(inline);
      const real = await resolveLinks(host, path, uid);
      const same = await sameContent(host, real, sha256);
      const changed = !same || (mode ?? same.mode) !== same.mode;
      if (changed && !check) {
        const data = same ? host.read(real) : uploaded ? verified(depot().fetch(sha256), sha256) : [inline];
        await host.write(real, data, { follow: false, mode, makeParents: parents });
      }
      return { value: { changed, path, sha256 } };
    },
  }),

  defineFunction({
    name: "file.stat",
    summary: "Says whether a path exists, and if so its type, size, mode, owner and time of last change.",
    honoursCheck: true,
    parameters: { path, follow: { type: "boolean", named: true, help: "Follow a symbolic link. Default: true." } },
    async run({ path, follow = true }, { host }) {
      const info = await host.stat(path, { follow });
      if (info === undefined) return { value: { exists: false } };
      const { modifiedMs, mode, ...rest } = info;
      return { value: { exists: true, ...rest, mode: octal(mode), mtime: new Date(modifiedMs).toISOString() } };
    },
  }),
];

/** The file's details, if it already has this content. */
async function sameContent(host: Host, path: string, sha256: string): ReturnType<Host["stat"]> {
  const info = await host.stat(path);
  const existing = info?.type === "file" && (await host.hash(path).catch(() => undefined));
  return existing === sha256 ? info : undefined;
}
