import { quote } from "@muster/base";
import type { Hop } from "../hop.ts";
import { type Method, operand } from "./method.ts";

/** These override the user's ssh config. The rest of that config applies. */
const settings = [
  "BatchMode=yes",
  "StrictHostKeyChecking=yes",
  // A shared master connection would outlive `context.reset`, and would join hops that a discriminator keeps apart.
  "ControlMaster=no",
  "ControlPath=none",
  "ClearAllForwardings=yes",
  "Tunnel=no",
  "ConnectTimeout=20",
  // Print errors even if the config asks for quiet, and print no banner, which could be mistaken for an error.
  "LogLevel=ERROR",
];

/**
 * Turns off what ClearAllForwardings leaves on: the ssh-agent, X11 and Kerberos tickets. These are flags and not
 * settings, because an ssh that was built without GSSAPI rejects the name of the Kerberos setting.
 */
const noForwarding = ["-a", "-x", "-k"];

/**
 * If the user's config changed any of these, Python would not start or would get no input. They came with OpenSSH 7.6
 * and 8.7. An older ssh names the unknown one only in its error text, which `withoutUnknownOption` reads.
 */
const newerSettings = ["RemoteCommand=none", "SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no"];

export const ssh: Method<Extract<Hop, { method: "ssh" }>> = {
  address: ({ host, user, port }) => `ssh ${user ? `${user}@` : ""}${host}${port ? `:${port}` : ""}`,

  command({ host, user, port, identityFile, knownHostsFile }, python) {
    const options = [...settings, ...newerSettings];
    if (identityFile) options.push(`IdentityFile=${configPath(identityFile)}`, "IdentitiesOnly=yes");
    if (knownHostsFile) options.push(`UserKnownHostsFile=${configPath(knownHostsFile)}`);
    return [
      "ssh",
      "-T",
      ...noForwarding,
      ...options.flatMap((option) => ["-o", option]),
      ...(user ? ["-l", operand("user", user)] : []),
      ...(port ? ["-p", String(port)] : []),
      "--",
      operand("host", host),
      python.map(shellWord).join(" "),
    ];
  },

  withoutUnknownOption(command, stderr) {
    const name = /^command-line: line 0: Bad configuration option: (\w+)/m.exec(stderr)?.[1];
    const at = command.findIndex((word) => newerSettings.includes(word) && word.toLowerCase().startsWith(`${name}=`));
    return at < 0 ? undefined : command.toSpliced(at - 1, 2);
  },

  unreachablePattern: /^ssh: (connect to host|Could not resolve hostname)/m,
  symptoms: [
    [/IDENTIFICATION HAS CHANGED|Host key for .* has changed/, "the host key has changed"],
    [/host key is known for/, "the host key is unknown: add it to known_hosts"],
    [/Host key verification failed/, "the host key was not accepted"],
    [/Permission denied \(.*(password|keyboard-interactive)/, "it wants a password, and accepted no key"],
    [/Permission denied \(|Too many authentication failures/, "the login was refused: it accepted no key"],
    [/Connection refused/, "the connection was refused"],
    [/timed out/, "the connection timed out"],
    [/Could not resolve hostname/, "the host name is unknown"],
  ],
};

/** ssh splits an option's value at spaces, and expands % and ${} in a path. */
function configPath(path: string): string {
  if (/\$\{|\p{Cc}/u.test(path)) throw new Error(`ssh cannot be given the path ${quote(path)}`);
  return `"${path.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;
}

/**
 * Quotes a word for any login shell. csh interprets `!` and fish `\` even in single quotes, so both are escaped
 * outside.
 */
function shellWord(word: string): string {
  return `'${word.replace(/['\\!]/g, "'\\$&'")}'`;
}
