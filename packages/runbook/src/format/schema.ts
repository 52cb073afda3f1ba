// The shape of a runbook's file. YAML is read with its failsafe schema, so every scalar arrives here as the text that
// was typed, and only the key that it is under says whether it is a number.
import { messageOf, quote } from "@muster/base";
import { formatDuration, isOctalMode, limits, parseDuration } from "@muster/protocol";
import * as z from "zod";
import { likelyName } from "../likely-name.ts";
import { type Amount, parameterTypes } from "../runbook.ts";

/** An editor reads YAML in the usual way, and so sees numbers and booleans. */
const asAnyScalar = { type: ["string", "number", "boolean"] };

const scalar = z.string().meta(asAnyScalar);
const text = z.string().regex(/\S/, "it is empty").meta(asAnyScalar);

/** The message has a line for each unknown key. */
function map<Shape extends z.ZodRawShape>(shape: Shape) {
  const sentenceFor = (key: string): string =>
    `there is no key ${quote(key)} here${likelyName(key, Object.keys(shape))}`;
  return z.strictObject(shape, {
    error(issue) {
      if (issue.code === "unrecognized_keys") return issue.keys.map(sentenceFor).join("\n");
      const keys = Object.keys(shape).slice(0, 4).join(", ");
      return issue.input === undefined ? undefined : `it must be a map in { }, with keys such as ${keys}`;
    },
  });
}

/** `read` throws a sentence. `forEditors` is JSON Schema. */
function parsed<Value>(read: (typed: string) => Value, forEditors: Record<string, unknown>) {
  return z
    .string()
    .meta(forEditors)
    .transform((typed, context) => {
      try {
        return read(typed);
      } catch (error) {
        context.addIssue(messageOf(error));
        return z.NEVER;
      }
    });
}

function oneOf<const Words extends readonly [string, ...string[]]>(words: Words) {
  return z.enum(words, {
    error: ({ input }) =>
      typeof input === "string" ? `it cannot be ${quote(input)}${likelyName(input, words)}` : undefined,
  });
}

const boolean = parsed(
  (typed) => {
    if (!["true", "false"].includes(typed)) throw new Error(`it must be true or false, and is ${quote(typed)}`);
    return typed === "true";
  },
  { type: "boolean" },
);

function whole(minimum: number, maximum: number) {
  return parsed(
    (typed) => {
      if (/^\d+$/.test(typed) && Number(typed) >= minimum && Number(typed) <= maximum) return Number(typed);
      throw new Error(`it must be a whole number from ${minimum} to ${maximum}, and is ${quote(typed)}`);
    },
    { type: "integer", minimum, maximum },
  );
}

function duration(leastMs: 0 | 1) {
  return parsed(
    (typed) => {
      const ms = Math.ceil(parseDuration(typed));
      if (ms < leastMs) throw new Error("it must be above 0");
      if (ms > limits.durationMs) throw new Error(`it is over the limit of ${formatDuration(limits.durationMs)}`);
      return ms;
    },
    { type: ["string", "number"], pattern: String.raw`^(\d*\.?\d+(ms|[dhms])?)+$` },
  );
}

function amountOf(typed: string, least: 0 | 1): Amount {
  const [isPercent, value] = [typed.endsWith("%"), Number.parseFloat(typed)];
  const isValid = isPercent ? /^\d*\.?\d+%$/.test(typed) && value <= 100 : /^\d{1,9}$/.test(typed);
  if (isValid && (value > 0 || least === 0)) return { value, isPercent };
  throw new Error(`it must be a number of members from ${least} up, or a share such as 25%, and is ${quote(typed)}`);
}

const forAmounts = { type: ["integer", "string"], pattern: String.raw`^\d*\.?\d+%?$` };

/** One item, or a list of them. */
function oneOrMore<Item extends z.ZodType>(item: Item, most: number) {
  const { $schema: _, ...one } = z.toJSONSchema(item, { io: "input" });
  const list = z.array(item).min(1, "it is empty").max(most, `it has more than ${most} items, which is the limit`);
  return z
    .unknown()
    .meta({ anyOf: [one, { type: "array", items: one }] })
    .transform((given) => (Array.isArray(given) ? given : [given]))
    .pipe(list);
}

const rollout = map({
  batch: oneOrMore(
    parsed((typed) => amountOf(typed, 1), forAmounts),
    limits.rolloutStages,
  )
    .optional()
    .describe("So many members at a time, such as 5 or 10%. A list gives batches in turn, and its last width repeats."),
  wait: duration(0).optional().describe("The time between batches, and after the canaries."),
  max_failures: parsed((typed) => amountOf(typed, 0), forAmounts)
    .optional()
    .describe("Stop once more members than this have failed. Default: 0."),
  canary: text.optional().describe("A target. These members go first, and must all succeed."),
  order: oneOf(["natural", "random"]).optional().describe("Default: by id, character by character."),
});

const actionShape = {
  sh: text.optional().describe("A command for /bin/sh. It gets each parameter as $PARAM_NAME."),
  exec: z.array(scalar).min(1, "it is empty").optional().describe("A program and its arguments, run with no shell."),
  run: text.optional().describe("A function or a module, such as ansible.builtin.apt."),
  args: z.array(scalar).optional().describe("The positional arguments of run."),
  with: z.record(z.string(), z.unknown()).optional().describe("The named arguments of run."),
  push: map({
    from: text.describe("A file or a folder, relative to this file. It is stored when the runbook is added."),
    to: text.describe("What is to be its copy, or a folder to put it in if this ends in /."),
    mode: text.refine(isOctalMode, "it must be octal, such as 0644").optional().describe("For every file."),
    owner: text.optional().describe("USER, USER:GROUP or :GROUP."),
  })
    .optional()
    .describe("Copies a file or a folder to the member."),
  wait: duration(0).optional().describe("Waits this long, such as 30s."),
  reboot: map({
    within: duration(1).optional().describe("How long the member may take to return. Default: 10m."),
    command: text.optional().describe("The shell command that reboots it. Default: reboot."),
  })
    .optional()
    .describe("Reboots the member, and waits until it is back."),
  when: text.optional().describe("A CEL expression. The step is skipped unless it is true."),
  on: text.optional().describe("The id of a member that runs the step on behalf of each of the others."),
  retry: map({
    times: whole(1, limits.stepRetries).describe("How many more attempts may follow the first."),
    every: duration(0).optional().describe("The time between attempts. Default: 1s."),
  })
    .optional()
    .describe("Tries again after a failure."),
  user: text.optional().describe("The user to run as."),
  cwd: text.optional().describe("The folder to start in."),
  env: z.record(z.string(), scalar).optional().describe("Variables to add to the environment."),
  timeout: duration(1).optional().describe("The limit on each attempt."),
  ok_exit: oneOrMore(whole(0, 255), limits.okExitCodes).optional().describe("The exit codes that are a success."),
};

const action = map(actionShape);

const step = map({
  id: text.optional().describe("Later expressions read its result as steps.ID."),
  ...actionShape,
  undo: action.optional().describe("Runs if a later step fails on this member, unless this one changed nothing."),
});

const steps = z.array(step).min(1, "it is empty").describe("Each member goes through these at its own pace.");
const target = text.describe("The members, such as I@role:web.");

const parameter = map({
  type: oneOf(parameterTypes).optional().describe("Default: text."),
  description: scalar.optional(),
  required: boolean.optional(),
  default: scalar.optional(),
  choices: z.array(scalar).min(1, "it is empty").optional().describe("The values that a choice may have."),
  pattern: text.optional().describe("A regular expression, in RE2's syntax, that must match the whole value."),
});

const stage = map({ name: text.optional(), target, rollout: rollout.optional(), steps });

export const runbookFile = map({
  name: text.describe("Adding a name again makes a new version."),
  description: scalar.optional(),
  parameters: z.record(z.string(), parameter).optional(),
  approvals: whole(0, limits.approvals).optional().describe("How many other people must approve each execution."),
  target: target.optional(),
  rollout: rollout.optional(),
  steps: steps.optional(),
  stages: z
    .array(stage)
    .min(1, "it is empty")
    .optional()
    .describe("Run in turn, in place of target, rollout and steps."),
}).meta({ title: "muster runbook" });

export type RunbookFile = z.output<typeof runbookFile>;
export type StageFile = z.output<typeof stage>;
export type ActionFile = z.output<typeof action>;
export type ParameterFile = z.output<typeof parameter>;

/** For editors. */
export function jsonSchema(): object {
  return z.toJSONSchema(runbookFile, { io: "input", target: "draft-7" });
}
