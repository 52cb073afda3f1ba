import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { messageOf, writeDurably } from "@muster/base";
import { connect, type Session } from "@muster/client";
import { hasCode, invalid, loginFileName, readJsonFile } from "@muster/protocol";
import { plainLine, plural } from "@muster/text";
import type { Command } from "commander";
import { print, printJson, printTable, timeText, warn } from "../display/terminal.ts";
import { exitCodes } from "../exit-codes.ts";
import { examples, meshDir, withMesh } from "../options.ts";

export function addSignInCommands(program: Command): void {
  program
    .command("console")
    .description("open the web console, signed in as you, with a link that works once within 5 minutes")
    .option("--print", "print the link alone, and open nothing")
    .addHelpText("after", examples("muster console", "muster console --print"))
    .action(({ print: printsOnly }: { print?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const link = await mesh.sessions.createLink();
        print(plainLine(link));
        if (!printsOnly) await (await import("../open-browser.ts")).openBrowser(link);
      }),
    );

  program
    .command("login")
    .description("sign in with your organisation's identity provider; later commands then run as you")
    .argument("<url>", "the console's address")
    .addHelpText("after", examples("muster login https://muster.example.com"))
    .action((url: string, _flags, command: Command) => login(url, meshDir(command)));

  program
    .command("logout")
    .description("end the session that `muster login` began")
    .addHelpText("after", examples("muster logout"))
    .action((_flags, command: Command) => logout(meshDir(command)));

  addSessionCommands(program);
}

async function login(url: string, dir: string): Promise<void> {
  const { signInByDevice } = await import("../device-login.ts");
  const settings = await signInByDevice(url, (page, code) =>
    print(plainLine(`Open ${page} and confirm the code ${code}`)),
  );
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  writeDurably(join(dir, loginFileName), `${JSON.stringify({ format: 1, ...settings }, null, 2)}\n`);
  const mesh = await connect(settings);
  const { name, role, expiresAt = "" } = await mesh.whoami().finally(() => mesh.close());
  print(plainLine(`signed in as ${name}, with the ${role} role, until ${timeText(expiresAt)}`));
  if (process.env.MUSTER_TOKEN) warn("MUSTER_TOKEN is set, and commands will use that token until you unset it");
}

async function logout(dir: string): Promise<void> {
  const path = join(dir, loginFileName);
  if (!existsSync(path)) return warn(`you are not signed in: there is no ${path}`);
  // The variables may name another mesh, or a token.
  const { server, ca, token } = readJsonFile(path);
  const mesh = await connect({ server: String(server), ca: String(ca), token: String(token) });
  try {
    await mesh.sessions.signOut();
    print("signed out");
  } catch (error) {
    if (hasCode(error, "UNAUTHENTICATED")) return print("signed out");
    warn(`the session is forgotten here, but works until it expires or is revoked: ${messageOf(error)}`);
    process.exitCode = exitCodes.refused;
  } finally {
    rmSync(path);
    await mesh.close();
  }
}

function addSessionCommands(program: Command): void {
  const session = program
    .command("session")
    .description("list and revoke sign-ins")
    .addHelpText("after", examples("muster session list"));

  session
    .command("list")
    .description("list the sessions that still work: all of them for an administrator, and otherwise your own")
    .option("--json", "print one line of JSON for each session")
    .addHelpText("after", examples("muster session list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const sessions = await mesh.sessions.list();
        if (json) sessions.forEach(printJson);
        else printTable(["ID", "NAME", "ROLE", "BY", "FROM", "EXPIRES"], sessions.map(rowOf));
      }),
    );

  session
    .command("revoke")
    .description("end one session, or all those of a person or a token")
    .argument("[id]", "a session's id, or its first digits")
    .option("--name <name>", "end every session of this person or token")
    .addHelpText("after", examples("muster session revoke 5f3a", "muster session revoke --name someone@example.com"))
    .action((id: string | undefined, { name }: { name?: string }, command: Command) => {
      if ((id === undefined) === (name === undefined)) throw invalid("give either a session's id or --name");
      return withMesh(command, async ({ sessions }) => {
        const ended = await (id === undefined ? sessions.revokeAllOf(name ?? "") : sessions.revoke(id));
        print(`ended ${plural(ended.length, "session")}`);
      });
    });
}

function rowOf({ id, name, role, scope, method, address, expiresAt }: Session): string[] {
  return [id, name, scope ? `${role}, scoped` : role, method, address.replace(/:\d+$/, ""), timeText(expiresAt)];
}
