import { changesOf } from "./audit-entry.ts";
import type { RulesOf } from "./rpc-rule.ts";

/** The rows of the RPC table for installing and upgrading. */
export const releaseRules: { readonly [Api in "ReleaseService" | "TakeoverService"]: RulesOf<Api> } = {
  ReleaseService: {
    ListReleases: { access: "viewer", audit: "refusals", throttle: "none" },
    AddRelease: {
      access: "admin with no scope",
      audit: { describe: ({ sha256 }, { release }) => ({ version: release?.version, arch: release?.arch, sha256 }) },
      throttle: "none",
    },
    RemoveRelease: {
      access: "admin with no scope",
      audit: { describe: ({ version }) => ({ version }) },
      throttle: "none",
    },
    // A release holds nothing secret, and a machine that fetches one cannot yet tell whom it would show a token.
    FetchRelease: { access: "anyone", audit: "refusals", throttle: "joins" },
    CreateInstallLine: {
      access: "admin with no scope",
      audit: {
        describe: ({ token: asked }, { token, version }) => ({
          name: token?.name,
          idPattern: asked?.idPattern,
          labels: changesOf(asked?.labels ?? {}, []),
          version,
        }),
      },
      throttle: "none",
    },
  },
  TakeoverService: { CreateTakeoverToken: { access: "publisher", audit: "refusals", throttle: "none" } },
};
