import type { Invocation } from "./generated/index.ts";
import { fromStruct } from "./struct.ts";

/** No run needs this one. The mesh invites only an agent that has it to a tunnel. */
export const tunnelsFeature = "tunnels";
/** Nor this. Only an agent that has it gets the steps of a play, and any other gets jobs. */
export const playStepsFeature = "play-steps";

/** For each optional feature of an agent: whether a run needs it. See Order.requires. */
const isNeeded: Readonly<Record<string, (invocation: Invocation) => boolean>> = {
  modules: ({ module }) => module !== null,
  check: ({ check }) => check,
  diff: ({ diff }) => diff,
  stdin: ({ stdin }) => Boolean(stdin),
  "ok-exit": ({ okExitCodes }) => okExitCodes.length > 0,
  "push-preview": ({ function: name, check, diff }) => name === "file.push" && (check || diff),
  "push-delete": ({ function: name, kwargs }) =>
    name === "file.push" && ["delete", "exclude"].some((key) => key in fromStruct(kwargs)),
  "script-modules": ({ module }) => module?.style === "MODULE_STYLE_SCRIPT",
  releases: ({ releases }) => releases.length > 0,
  [tunnelsFeature]: () => false,
  [playStepsFeature]: () => false,
};

/** The features that this release's agent has. */
export const features: readonly string[] = Object.keys(isNeeded);

export function requirementsOf(invocation: Invocation): string[] {
  return features.filter((name) => isNeeded[name]?.(invocation));
}

const ofFirstRelease = ["modules", "check", "diff"];

/** The features that a run needs, and that the first release did not have. */
export function addedRequirementsOf(invocation: Invocation): string[] {
  return requirementsOf(invocation).filter((name) => !ofFirstRelease.includes(name));
}
