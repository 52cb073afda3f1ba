// Follows the manual, command by command. manual.long.test.ts has the pages that need more than `npm test` may.
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, type TestContext, test } from "vitest";
import { Ansible } from "../support/ansible.ts";
import { pagesThatPackTheRelease, pagesUnder } from "../support/manual/markdown.ts";
import { Reader } from "../support/manual/reader.ts";
import { stepsOf } from "../support/manual/steps.ts";
import { freePort } from "../support/network.ts";
import { program, uses } from "../support/programs.ts";
import { Sshd } from "../support/sshd.ts";
import { librariesBeside } from "../support/unpacked.ts";

await uses("busybox", "curl", "debian-ansible", "python3", "redis-server", "ssh", "sshd");

const stepsIn = (path: string) => stepsOf(path, readFileSync(path, "utf8"));

const walkthroughs = ["docs/tutorial.md", ...pagesUnder("docs/guides")];
const referenceWithExamples = pagesUnder("docs")
  .filter((path) => path !== "docs/README.md" && ![...walkthroughs, ...pagesThatPackTheRelease].includes(path))
  .filter((path) => stepsIn(path).some(({ kind }) => kind === "type"));

async function inLab({ onTestFinished }: TestContext, prepare?: (reader: Reader) => Promise<void>): Promise<Reader> {
  const reader = await Reader.inLab(prepare);
  onTestFinished(() => reader.leave());
  return reader;
}

async function installAnsible(reader: Reader): Promise<void> {
  const { env } = await Ansible.install("debian-ansible", join(reader.root, "ansible"), "");
  // Not the mesh's folder or the collection's: the guide must set those.
  for (const name of ["PATH", "LC_ALL", "OPENSSL_MODULES", "ANSIBLE_CONFIG", "XDG_RUNTIME_DIR", "MUSTER_HELPER_IDLE"]) {
    reader.env[name] = env[name];
  }
  reader.env.PYTHONDONTWRITEBYTECODE = undefined;
  // A task logs in, and so has the real home folder.
  reader.env.ANSIBLE_REMOTE_TMP = join(reader.root, "remote-tmp");
}

async function installRedis(reader: Reader): Promise<void> {
  const server = await program("redis-server");
  reader.install("redis-server", server);
  // The client comes with the server, whether that was unpacked or installed.
  const unpacked = join(dirname(server), "root/usr/bin/redis-cli");
  if (existsSync(unpacked)) reader.install("redis-cli", "env", `LD_LIBRARY_PATH=${librariesBeside(server)}`, unpacked);
  else reader.env.PATH = [reader.env.PATH, dirname(server)].join(delimiter);
}

// Side by side, as each spends much of its time waiting. On a busy machine, each can take as long as all of them.
describe.concurrent("a reader gets what the page shows in", { timeout: 300_000 }, () => {
  test.for(["incident", "rolling-deploy", "from-salt"])("guides/%s.md", async (name, context) => {
    await (await inLab(context)).follow(`docs/guides/${name}.md`);
  });

  test("guides/without-a-bastion.md", async (context) => {
    const reader = await inLab(context);
    reader.install("curl", await program("curl"), "--noproxy", "127.0.0.1");
    reader.replace("8740", String(await freePort()));
    await reader.follow("docs/guides/without-a-bastion.md");
  });

  test("guides/from-ansible.md", async (context) => {
    const reader = await inLab(context, installAnsible);
    const sshd = await Sshd.start(join(reader.root, "sshd"));
    context.onTestFinished(() => sshd.stop());
    reader.replace("deploy@db.example.com", `${sshd.user}@${sshd.host}:${sshd.port}`);
    reader.replace("~/.ssh/id_ed25519", sshd.identityFile);
    reader.replace("~/.ssh/known_hosts", sshd.knownHostsFile);
    await reader.follow("docs/guides/from-ansible.md");
  });

  test("guides/going-to-production.md", async ({ onTestFinished }) => {
    const reader = await Reader.create();
    onTestFinished(() => reader.leave());
    const meshDir = join(reader.root, "mesh");
    mkdirSync(meshDir);
    symlinkSync(join(meshDir, "ca.pem"), join(reader.homeOf("laptop"), "ca.pem"));
    reader.installMuster();
    reader.install("wget", await program("busybox"), "wget", "-Y", "off");
    await installRedis(reader);
    reader.env.MUSTER_LISTEN = `127.0.0.1:${reader.port}`;
    reader.replace("/var/lib/muster-agent", join(reader.homeOf("web-1"), "agent"));
    reader.replace("/var/lib/muster", meshDir);
    for (const host of ["mesh.example.com", "192.0.2.7"]) reader.replace(host, "127.0.0.1");
    for (const port of ["6379", "9464"]) reader.replace(port, String(await freePort()));
    await reader.follow("docs/guides/going-to-production.md");
  });
});

test("the tutorial and the guides are the ones that these tests follow", () => {
  const guides = [
    "from-a-service",
    "from-ansible",
    "from-salt",
    "going-to-production",
    "incident",
    "rolling-deploy",
    "without-a-bastion",
  ];
  expect(walkthroughs).toEqual(["docs/tutorial.md", ...guides.map((name) => `docs/guides/${name}.md`)]);
});

test("every block in them is typed or saved, but for the tutorial's ssh", () => {
  const left = walkthroughs.flatMap(stepsIn).filter(({ kind }) => kind === "illustration" || kind === "not run");
  expect(left).toMatchObject([{ kind: "not run", where: expect.stringMatching(/^docs\/tutorial\.md:/) }]);
});

describe("in one lab", () => {
  let reader: Reader;
  beforeAll(async () => {
    reader = await Reader.inLab();
    reader.install("curl", await program("curl"), "--noproxy", "127.0.0.1");
  });
  afterAll(() => reader?.leave());

  const block = (...lines: string[]): string => ["```console", ...lines, "```", ""].join("\n");
  const page = block(
    "$ muster sh 'dev-[12]' 'echo hello'",
    "dev-[1-2] (2): succeeded",
    "  hello",
    "2 succeeded in 34ms (job 49cd7c8e30581e1e4248)",
  );

  test("a page that is right passes", () => reader.follow("right.md", page));

  test.for([
    ["an unknown option", page.replace("sh ", "sh --batches 1 ")],
    ["other output", page.replace("  hello", "  goodbye")],
    ["a line too few", page.replace("  hello\n", "")],
    ["other members", page.replace("[1-2]", "[2-3]")],
    ["another exit code", `<!-- test: exits 1 -->\n\n${page}`],
    ["one id for two jobs", page + page],
  ])("a page with %s fails", async ([, wrong]) => {
    await expect(reader.follow("wrong.md", wrong)).rejects.toThrow(/^wrong\.md:\d+: \$ muster sh/);
  });

  test.for(referenceWithExamples)("a reader gets what %s shows", (path) => reader.follow(path));

  // Last, as it leaves the lab's folder and defines an alias.
  test("a reader gets what README.md shows", async () => {
    await reader.follow("checkout.md", block(`$ cd '${process.cwd()}'`));
    await reader.follow("README.md");
  });
});
