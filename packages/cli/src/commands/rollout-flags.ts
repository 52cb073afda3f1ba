import { messageOf } from "@muster/base";
import type { Amount, RolloutOptions, RunOptions } from "@muster/client";
import { checkStatus, resultStatuses, type StatusWord } from "@muster/protocol";
import { type Command, InvalidArgumentError, Option } from "commander";
import { asInteger, asMs } from "../options.ts";

/** The flags that say which of a target's members run, and in what turns. */
export interface RolloutFlags extends Omit<RolloutOptions, "batchWaitMs">, Pick<RunOptions, "fromJob"> {
  readonly batchWait?: number;
}

export function withRolloutFlags(command: Command): Command {
  return command
    .option("--from-job <id[:status,...]>", "only the target's members that ended so in that job", asEarlierRuns)
    .option("--canary <target>", "these members go first, and the others only if all of these succeed")
    .option(
      "--batch <sizes>",
      "so many members at a time, such as 5 or 10%; several, such as 1,10%,50%, are stages, and the last repeats",
      (text) => text.split(",").map((width) => asAmount(width.trim(), 1)),
    )
    .option("--batch-wait <duration>", "wait this long between stages, and after the canaries", asMs)
    .option(
      "--max-failures <n>",
      "with --batch: stop once more than this many have failed, such as 2 or 10% (default: 0)",
      (text) => asAmount(text, 0),
    )
    .addOption(
      new Option("--order <order>", "with --batch: natural puts web-2 before web-10 (default: by id)").choices([
        "natural",
        "random",
      ]),
    );
}

export function rolloutOptionsOf(flags: RolloutFlags): RolloutOptions & Pick<RunOptions, "fromJob"> {
  const { fromJob, canary, batch, batchWait, maxFailures, order } = flags;
  return { fromJob, canary, batch, batchWaitMs: batchWait, maxFailures, order };
}

/** Reads statuses with commas between them. */
export function asStatuses<Word extends StatusWord>(text: string, allowed: readonly Word[]): Word[] {
  try {
    return text.split(",").map((word) => checkStatus(word.trim(), allowed));
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
}

function asAmount(text: string, least: number): Amount {
  if (!text.endsWith("%")) return asInteger(least)(text);
  const percent = /^\d*\.?\d+%$/.test(text) ? Number.parseFloat(text) : Number.NaN;
  if (percent <= 100 && (percent > 0 || least === 0)) return text as Amount;
  throw new InvalidArgumentError(`A share must be ${least === 0 ? "at least" : "above"} 0% and at most 100%.`);
}

function asEarlierRuns(text: string): RunOptions["fromJob"] {
  const [, id = "", statuses] = /^([^:]*)(?::(.*))?$/s.exec(text) ?? [];
  return { id, statuses: statuses === undefined ? undefined : asStatuses(statuses, resultStatuses) };
}
