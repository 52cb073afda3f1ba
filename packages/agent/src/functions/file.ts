import { isUtf8 } from "node:buffer";
import { formatBytes } from "@muster/base";
import { invalid, limits } from "@muster/protocol";
import { gather, sha256Of, toLocation, verified } from "@muster/transfer";
import type { Host } from "../host/host.ts";
import { invalidArguments } from "../run-failure.ts";
import { defineFunction, type Returned } from "./function.ts";

/** Half of a value's limit, which leaves room for base64 or for JSON's escapes. */
const maxReadBytes = limits.valueBytes / 2;

const path = { type: "text", required: true, help: "Absolute, or from the run's working folder." } as const;

export const inPlaceParameter = {
  type: "boolean",
  named: true,
  help: "Write into the file itself, as cp does. A reader may see it half written.",
} as const;

const octal = (mode: number): string => mode.toString(8).padStart(4, "0");

export const fileFunctions = [
  defineFunction({
    name: "file.read",
    summary: `Returns the content of a file of at most ${formatBytes(maxReadBytes)}.`,
    honoursCheck: true,
    parameters: { path, base64: { type: "boolean", named: true, help: "Return base64, for a file that is not text." } },
    async run({ path, base64 }, { host }) {
      const content = await gather(host.read(path), maxReadBytes);
      if (content === undefined)
        throw invalid(`${path} is over file.read's limit of ${formatBytes(maxReadBytes)}: use \`muster pull\``);
      if (!base64 && !isUtf8(content)) throw invalid(`${path} is not UTF-8 text: add base64=true`);
      const value = content.toString(base64 ? "base64" : "utf8");
      // JSON escapes a control character in six bytes, so a file within the limit can still make too large a value.
      if (Buffer.byteLength(JSON.stringify(value)) > limits.valueBytes)
        throw invalid(`${path} is not plain text: add base64=true`);
      return { value };
    },
  }),

  defineFunction({
    name: "file.write",
    summary:
      "Replaces a file at one stroke, keeping its owner, mode and ACL. A file that is already right is left alone.",
    honoursCheck: true,
    parameters: {
      path,
      content: { type: "text", help: "The new content, exactly." },
      base64: { type: "boolean", named: true, help: "The content is given as base64." },
      sha256: { type: "sha256", named: true, help: "Instead of content: an upload that comes with the job." },
      mode: { type: "mode", named: true, help: "Set this mode, such as 0644." },
      parents: { type: "boolean", named: true, help: "Make missing folders above it." },
      in_place: inPlaceParameter,
    },
    async run({ path, content, base64, sha256: uploaded, mode, parents, in_place }, { host, fileClient, check }) {
      if ((content === undefined) === (uploaded === undefined)) throw invalidArguments("give either content or sha256");
      const inline = Buffer.from(content ?? "", base64 ? "base64" : "utf8");
      if (base64 && inline.toString("base64") !== content?.replace(/\s/g, ""))
        throw invalidArguments("the content is not base64");
      const sha256 = uploaded ?? sha256Of(inline);
      const same = await statIfSameContent(host, path, sha256);
      const changed = !same || (mode ?? same.mode) !== same.mode;
      const value = { changed, path, sha256 };
      if (check) return { value };

      let inPlace = false;
      if (!same) {
        const data = uploaded ? verified(fileClient().fetch(sha256), sha256) : [inline];
        ({ inPlace } = await host.write(path, data, { mode, makeParents: parents, inPlace: in_place }));
      } else if (changed) {
        await host.setAttributes(path, { mode });
      }
      await host.sync(path);
      return { value: { ...value, ...(inPlace && { inPlace }) } };
    },
  }),

  defineFunction({
    name: "file.stat",
    summary: "Says whether a path exists, and if so its type, size, mode, owner and time of last change.",
    honoursCheck: true,
    parameters: { path, follow: { type: "boolean", named: true, help: "Follow a symbolic link. Default: true." } },
    async run({ path, follow = true }, { host }): Promise<Returned> {
      const info = await host.stat(path, { follow });
      if (info === undefined) return { value: { exists: false } };
      const { type, size, uid, gid, mode, modifiedMs } = info;
      return {
        value: { exists: true, type, size, uid, gid, mode: octal(mode), mtime: new Date(modifiedMs).toISOString() },
      };
    },
  }),
];

/** The file's details, if it already has this content. */
async function statIfSameContent(host: Host, path: string, sha256: string): ReturnType<Host["stat"]> {
  const info = await host.stat(toLocation(path));
  const existing = info?.type === "file" && (await host.hash(path).catch(() => undefined));
  return existing === sha256 ? info : undefined;
}
