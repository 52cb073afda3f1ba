import { join } from "node:path";
import {
  architectures,
  defaultTrialMs,
  installerArgument,
  installFunction,
  type Release,
  upgradeFunction,
} from "@muster/protocol";
import { verified } from "@muster/transfer";
import { RunFailure } from "../run-failure.ts";
import { defineFunction } from "./function.ts";

const version = { type: "text", named: true, help: "One of the mesh's releases. Default: its own version." } as const;

export const agentFunctions = [
  defineFunction({
    name: upgradeFunction,
    summary: "Changes the agent to one of the mesh's releases, and goes back if that fails.",
    parameters: {
      version,
      trial: { type: "duration", named: true, help: "How long the new agent has to prove itself. Default: 1m." },
    },
    onGateway: true,
    honoursCheck: true,
    async run({ trial: trialMs = defaultTrialMs }, { releases, check, fileClient, onContext, upgrade }) {
      if (onContext) throw new RunFailure("upgrade_refused", "it is a context, and has no agent to upgrade");
      checkGiven(releases);
      return { value: await upgrade({ releases, trialMs, check, fileClient }) };
    },
  }),

  defineFunction({
    name: installFunction,
    summary: "Installs an agent on an ssh context, which then takes its place.",
    parameters: { options: { type: "words", help: "Options for `muster agent install`." }, version },
    async run({ options = [] }, { releases, host, facts, fileClient, onContext, requestJoinToken }) {
      if (!onContext) return { value: { changed: false } };
      const { installerSha256 } = checkGiven(releases);
      // The installer says what is wrong with a machine that no archive fits.
      const fitting = releases.filter(({ arch }) => arch === architectures[String(facts.values.cpuarch)]);
      for (const sha256 of [installerSha256, ...fitting.map((release) => release.sha256)])
        await host.write(await host.scratch(sha256), verified(fileClient().fetch(sha256), sha256), { mode: 0o600 });

      const { secret, member } = await requestJoinToken();
      const installer = await host.scratch(installerSha256);
      const archives = installerArgument(releases);
      const argv = ["sh", installer, join(installer, ".."), archives, ...options, "--id", member];
      return { exit: await host.spawn(argv, { env: { MUSTER_JOIN: secret } }) };
    },
  }),
];

function checkGiven([first]: readonly Release[]): Release {
  if (first) return first;
  throw new RunFailure(
    "agent_too_old",
    "the job has no release, since a service is too old for it: upgrade the services",
  );
}
