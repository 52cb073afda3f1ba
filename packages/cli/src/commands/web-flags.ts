import { invalid } from "@muster/protocol";
import type { WebConfig } from "@muster/runtime";
import type { Address } from "@muster/transport";
import type { Command } from "commander";
import { builtPath } from "../built.ts";
import { asAddress, asList, setting } from "../options.ts";

export interface WebFlags {
  readonly webListen?: Address;
  readonly webCert?: string;
  readonly webKey?: string;
  readonly webPlainHttp?: boolean;
  readonly webUrl?: string;
  readonly webHost?: string[];
  readonly webTrustedProxy?: string[];
  readonly oidcConfig?: string;
}

export function withWebFlags(command: Command): Command {
  return command
    .addOption(
      setting("--web-listen <host:port>", "where the publisher serves the console and the HTTP API").argParser(
        asAddress,
      ),
    )
    .addOption(setting("--web-cert <file>", "serve HTTPS with this certificate and its chain, in PEM form"))
    .addOption(setting("--web-key <file>", "that certificate's key"))
    .addOption(setting("--web-plain-http", "allow plain HTTP on an address that is not loopback, as behind a proxy"))
    .addOption(setting("--web-url <url>", "where browsers reach the console, such as https://muster.example.com"))
    .addOption(setting("--web-host <name>", "another name that requests may use; may be repeated").argParser(asList))
    .addOption(
      setting(
        "--web-trusted-proxy <subnet>",
        "believe X-Forwarded-For from these addresses; may be repeated",
      ).argParser(asList),
    )
    .addOption(setting("--oidc-config <file>", "let people sign in with OpenID Connect, as this file says"));
}

export function webConfigOf(flags: WebFlags): WebConfig | undefined {
  const { webListen: listen, webCert: certFile, webKey: keyFile, webUrl: url, oidcConfig: oidcFile } = flags;
  if (listen === undefined) {
    if (certFile ?? keyFile ?? url ?? oidcFile)
      throw invalid("the console's other options need --web-listen HOST:PORT");
    return undefined;
  }
  if ((certFile === undefined) !== (keyFile === undefined)) throw invalid("give both --web-cert and --web-key");
  return {
    listen,
    tls: certFile !== undefined && keyFile !== undefined ? { certFile, keyFile } : undefined,
    allowsPlainHttp: flags.webPlainHttp,
    url,
    hosts: flags.webHost,
    trustedProxies: flags.webTrustedProxy,
    oidcFile,
    consoleDir: builtPath("console"),
  };
}
