import { installerArgument, type Release } from "@muster/protocol";
import { shellWord } from "@muster/text";

/**
 * The line fetches install.sh and checks it, and that does the same for the archive. Both hashes are in the line, so the
 * download need not be trusted, and a bare machine needs no CA for it. The token is in no program's arguments.
 */
export function installLine(
  url: string,
  releases: readonly [Release, ...Release[]],
  token: string | undefined,
): string {
  const [{ installerSha256 }] = releases;
  const source = `${url}/download`;
  const flags = ["-fsS", url.startsWith("https:") ? "k" : "", url.includes("[") ? "g" : ""].join("");
  const archives = installerArgument(releases);
  return [
    "f=$(mktemp)",
    `curl ${flags} --retry 8 -o "$f" ${shellWord(`${source}/${installerSha256}`)}`,
    `echo "${installerSha256} *$f" | sha256sum -c`,
    `${token ? `MUSTER_JOIN=${token} ` : ""}sh "$f" ${shellWord(source)} ${archives}`,
  ].join(" && ");
}
