import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { deleteExtraneous, type FileSystem, findExtraneous, LocalFiles, sha256Of, under } from "@muster/transfer";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { boxHop, Gateway } from "./contexts.ts";
import { describeAll, shellIn } from "./file-tools.ts";
import { until } from "./process.ts";
import { program } from "./programs.ts";

type Open = (gateway: Gateway, dir: string) => Promise<FileSystem>;

export const agentFiles: Open = async (_, dir) => new LocalFiles({ resolve: (path) => resolve(dir, path) });

/** In the C locale, where Python makes the least of names. */
export function contextFiles(python: "python3" | "python3.6"): Open {
  return async (gateway, cwd) => {
    const inC = gateway.addProgram("c-python", `LC_ALL=C exec ${await program(python)} "$@"`);
    return (await gateway.begin([boxHop("box", { python: inC })], { cwd })).host;
  };
}

export const text = (words: string): Buffer[] => [Buffer.from(words)];

export async function contents(files: FileSystem, path: Parameters<FileSystem["read"]>[0]): Promise<string> {
  let all = "";
  for await (const chunk of files.read(path)) all += chunk;
  return all;
}

const MiB = 1024 * 1024;
const advice = "; to write it in place, use --in-place or in_place=true";

/** What every FileSystem must do, for any user. test/interop/files-beside-cp.long.test.ts has what takes root. */
export function fileContract(open: Open): void {
  let files: FileSystem;
  let dir: string;
  let sh: (script: string) => string;
  const at = (path: string) => under(".", path);
  const failureOf = (call: Promise<unknown>) =>
    call.then(
      () => "it succeeded",
      (error) => error.message.replaceAll(`${dir}/`, ""),
    );

  beforeEach(async () => {
    const umask = process.umask(0o022);
    onTestFinished(() => void process.umask(umask));
    const gateway = new Gateway();
    dir = join(gateway.dir, "files");
    mkdirSync(dir);
    [files, sh] = await Promise.all([open(gateway, dir), shellIn(dir)]);
  });

  test("writes, reads, lists and removes, under any name", async () => {
    const names = ["é😀 \n\udcff", "-rf", "x".repeat(255)];
    for (const name of names) for (const words of ["one", "three"]) await files.write(at(name), text(words));
    expect((await files.list(".")).sort()).toEqual(names.toSorted());
    for (const name of names) {
      expect(await files.stat(name)).toMatchObject({ type: "file", size: 5, mode: 0o644, sparse: false });
      expect([await contents(files, name), await files.hash(name, 2)]).toEqual(["three", sha256Of(Buffer.from("th"))]);
      await files.sync(name);
      await files.unlink(at(name));
    }
    expect([await files.stat("-rf"), await files.stat(at("no/such")), await files.list(".")]).toEqual([
      undefined,
      undefined,
      [],
    ]);
    expect([await files.idOf("user", "root"), await files.idOf("group", "root")]).toEqual([0, 0]);
  });

  test("a deletion does not follow a link that has replaced a folder since it was planned", async () => {
    sh("mkdir -p copy/old/sub outside/sub; touch copy/old/victim outside/victim");
    const planned = await findExtraneous(files, at("copy"), [], () => false);
    expect(planned.map(({ path }) => path)).toEqual(["old", "old/sub", "old/victim"]);
    sh("mv copy/old moved; ln -s ../outside copy/old");
    expect(await failureOf(deleteExtraneous(files, at("copy"), planned))).toMatch(/^cannot remove/);
    expect((await files.list("outside")).sort()).toEqual(["sub", "victim"]);
  });

  test("resolves a path's links, and removes only a folder that is empty and is no link", async () => {
    sh("mkdir -p real/empty; ln -s real/empty link");
    expect(await files.realPath("link/new")).toBe(join(realpathSync(dir), "real/empty/new"));
    for (const name of ["link", "real"])
      expect(await failureOf(files.removeFolder(at(name)))).toMatch(/^cannot remove/);
    await files.removeFolder(at("real/empty"));
    expect(await files.list("real")).toEqual([]);
  });

  test("reaches a file whose path is longer than the system takes at once", async () => {
    const deep = at(`${`${"d".repeat(200)}/`.repeat(25)}file`);
    onTestFinished(() => void sh("rm -rf ./d*"));
    for (const words of ["old", "new"]) await files.write(deep, text(words), { makeParents: true });
    expect(await contents(files, deep)).toBe("new");
  });

  test("says what is wrong, and leaves all as it was", async () => {
    sh("echo old > file; mkdir folder; mkfifo fifo; ln -s loop loop");
    const before = sh(describeAll);
    function* failing(): Generator<Buffer> {
      yield Buffer.from("half");
      throw new Error("the source dried up");
    }
    for (const inPlace of [false, true]) {
      const reasons = {
        "no/file": "there is no folder no",
        "file/file": "not a directory",
        folder: "it is a folder",
        fifo: "it is not a regular file",
        loop: "too many symbolic links",
        ["x".repeat(256)]: "name too long",
      };
      for (const [path, reason] of Object.entries(reasons)) {
        expect(await failureOf(files.write(path, text("new"), { inPlace }))).toBe(`cannot write ${path}: ${reason}`);
      }
      for (const path of ["file", "new"]) {
        expect(await failureOf(files.write(path, failing(), { inPlace }))).toMatch(/: the source dried up$/);
      }
    }
    expect(
      await Promise.all(
        [
          files.hash("absent"),
          files.hash("folder"),
          contents(files, "fifo"),
          files.list("file"),
          files.makeFolder("folder"),
          files.makeFolder("file", { parents: true }),
          files.readLink(at("file")),
          files.writeLink(at("folder"), "file"),
          files.setAttributes("absent", { mode: 0o600 }),
          files.idOf("user", "no-such-üser"),
        ].map(failureOf),
      ),
    ).toEqual([
      "cannot read absent: no such file or directory",
      "cannot read folder: it is not a regular file",
      "cannot read fifo: it is not a regular file",
      "cannot list file: not a directory",
      "cannot make the folder folder: file already exists",
      "cannot make the folder file: file already exists",
      "cannot read the link file: invalid argument",
      "cannot write the link folder: illegal operation on a directory",
      "cannot set the owner or the mode of absent: no such file or directory",
      'there is no user "no-such-üser"',
    ]);
    await until("the temporary files to go", () => sh(describeAll) === before);
  });

  test.each([
    ["an ACL whose mask is wider than its group's rights", "echo old > f; chmod 600 f; setfacl -m u:1234:rw f"],
    ["an ACL that shuts one user out", "echo old > f; setfacl -m u:1234:- f"],
    ["no ACL, in a folder with a default one", "echo old > f; chmod 640 f; setfacl -dm u:1234:rw ."],
    ["extended attributes", "echo old > f; setfattr -n user.a -v 0x00ff f; setfattr -n user.empty f"],
    ["a mode of its own", "echo old > f; chmod 1707 f"],
    ["no file yet", ":"],
    ["no file yet, in a folder with a default ACL", "setfacl -dm u:1234:rw,o::- ."],
    ["a link to a file", "echo old > real; chmod 600 real; ln -s real f"],
  ])("leaves what cp would, where there is %s", async (_, setUp) => {
    sh(`printf new > source; for way in cp renamed in-place; do mkdir $way; (cd $way; ${setUp}); done; cp source cp/f`);
    expect(await files.write("renamed/f", text("new"), { newMode: 0o644 })).toEqual({ inPlace: false });
    expect(await files.write("in-place/f", text("new"), { newMode: 0o644, inPlace: true })).toEqual({ inPlace: true });
    for (const way of ["renamed", "in-place"])
      expect(sh(`cd ${way}; ${describeAll}`)).toBe(sh(`cd cp; ${describeAll}`));
  });

  test("gives each of many files that are replaced at once its own ACL and attributes", async () => {
    const names = Array.from({ length: 40 }, (_, i) => String(1000 + i));
    sh(`for f in ${names.join(" ")}; do echo same > $f; setfacl -m u:$f:r $f; setfattr -n user.n -v n$f $f; done`);
    const before = sh(describeAll);
    const written = await Promise.all(names.map((name) => files.write(at(name), text("same\n"))));
    expect([written.some(({ inPlace }) => inPlace), sh(describeAll)]).toEqual([false, before]);
  });

  test("sets a mode as chmod would, and never shows the new content under the old one", async () => {
    sh("for f in a b; do echo old > $f; setfacl -m u:1234:rw $f; done; chmod 600 b");
    async function* secret(): AsyncGenerator<Buffer> {
      yield Buffer.from("secret");
      await until("the temporary file", () => sh("cat .muster-*/.muster-*") === "secret");
      expect(Number.parseInt(sh("stat -c %a .muster-*"), 8) & 0o077).toBe(0);
    }
    await files.write("a", secret(), { mode: 0o600 });
    expect(sh("getfacl -cn a")).toBe(sh("getfacl -cn b"));
    await files.write("new", text(""), { mode: 0o4777 });
    await files.setAttributes("b", { mode: 0 });
    await files.setAttributes("b", { mode: 0o604 });
    expect(sh("stat -c %a new b")).toBe("4777\n604\n");
  });

  test("replaces a read-only file, whose attributes stay", async () => {
    sh("echo old > f; setfattr -n user.a -v b f; chmod 444 f");
    await files.write("f", text("new"));
    expect(sh("cat f; stat -c %a f; getfattr --only-values -n user.a f")).toBe("new444\nb");
  });

  test("makes folders as mkdir would", async () => {
    sh("for way in mkdir ours; do mkdir $way; chmod g+s $way; setfacl -dm u:1234:rwx $way; done; mkdir -p mkdir/a/b");
    for (const _ of ["new", "there"]) await files.makeFolder("ours/a/b", { parents: true });
    expect(sh(`cd ours; ${describeAll}`)).toBe(sh(`cd mkdir; ${describeAll}`));
    await files.makeFolder("open", { mode: 0o1777 });
    expect(sh("stat -c %a open")).toBe("1755\n");
  });

  test("does not part a file from its hard links, and writes through them in place", async () => {
    sh("echo a longer old content > f; ln f other");
    expect(await failureOf(files.write("f", text("new")))).toBe(
      `cannot write f: it has other hard links, which would keep the old content${advice}`,
    );
    const large = randomBytes(3 * MiB + 1);
    for (const content of [Buffer.from("new"), large, large.subarray(MiB), Buffer.alloc(0)]) {
      await files.write("f", [content.subarray(0, 1000), content.subarray(1000)], { inPlace: true });
      expect(readFileSync(join(dir, "other")).equals(content)).toBe(true);
    }
  });

  test.each([false, true])("leaves holes when asked to, and only then (in place: %s)", async (inPlace) => {
    const content = Buffer.alloc(8 * MiB);
    content.write("island", 3 * MiB - 3);
    const chunks = [content.subarray(0, 1001), content.subarray(1001)];
    for (const sparse of [false, true]) {
      await files.write("f", chunks, { sparse, inPlace });
      expect(readFileSync(join(dir, "f")).equals(content)).toBe(true);
      expect([statSync(join(dir, "f")).blocks < 100, (await files.stat("f"))?.sparse]).toEqual([sparse, sparse]);
    }
  });

  test("follows links in a root, as the kernel would", async () => {
    sh(`mkdir -p a/b; ln -s ${dir}/a/b absolute; ln -s absolute/../new dangling`);
    await files.write("dangling", text("one"));
    await files.write(under("absolute", "f"), text("two"));
    expect([sh("cat a/new a/b/f"), await files.list("absolute")]).toEqual(["onetwo", ["f"]]);
    expect(await files.stat("absolute", { follow: false })).toMatchObject({ type: "symlink" });
    expect(await contents(files, `/proc/self/root${dir}/a/new`)).toBe("one");
  });

  test("follows no link beneath a root", async () => {
    sh("mkdir guarded; echo secret > guarded/f; ln -s f guarded/l; ln -s guarded folder; ln -s guarded/f file");
    const before = sh(`cd guarded; ${describeAll}`);
    const calls = [
      files.write(at("folder/f"), text("x")),
      files.write(at("folder/f"), text("x"), { inPlace: true }),
      files.write(at("folder/new/f"), text("x"), { makeParents: true }),
      files.makeFolder(at("folder/new")),
      files.writeLink(at("folder/f"), "x"),
      files.readLink(at("folder/l")),
      files.unlink(at("folder/f")),
      files.setAttributes(at("folder/f"), { mode: 0o777 }),
      files.hash(at("folder/f")),
      files.list(at("folder")),
    ];
    for (const failure of await Promise.all(calls.map(failureOf))) expect(failure).toMatch(/: not a directory$/);
    expect(await failureOf(contents(files, at("file")))).toBe("cannot read file: it is not a regular file");
    await files.setAttributes(at("file"), { mode: 0o777 });
    await files.writeLink(at("folder"), "elsewhere");
    await files.write(at("file"), text("over"), { inPlace: true });
    expect([await files.readLink(at("folder")), sh("stat -c %F file")]).toEqual(["elsewhere", "regular file\n"]);
    expect(sh(`cd guarded; ${describeAll}`)).toBe(before);
  });

  test("stays in its folder when a link takes the folder's place in mid-write", async () => {
    sh("mkdir home guarded; echo old > home/f; echo secret > guarded/f");
    async function* racing(): AsyncGenerator<Buffer> {
      yield Buffer.from("new");
      await until("the temporary file", () => sh("cat home/.muster-*/.muster-*") === "new");
      sh("mv home moved; ln -s guarded home");
    }
    await files.write("home/f", racing());
    expect(sh("cat guarded/f moved/f; ls -A moved")).toBe("secret\nnewf\n");
  });
}
