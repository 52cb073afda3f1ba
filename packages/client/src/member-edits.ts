import { checkTargetLength, hasCode, hasReason } from "@muster/protocol";
import type { Connection } from "./connection.ts";
import { type PairChanges, toEdit } from "./fields.ts";
import { type Selected, type StrictOption, toSelected } from "./selection.ts";

export interface Edited extends Selected {
  readonly ids: string[];
  /** The members among `ids` that the call changed. */
  readonly changedIds: string[];
}

export async function editMembers(
  { context, options }: Connection,
  what: "label" | "annotation",
  target: string,
  changes: PairChanges,
  { strict }: StrictOption,
): Promise<Edited> {
  checkTargetLength(target);
  const request = { ...(strict ? { strictTarget: target } : { target }), ...toEdit(what, changes) };
  try {
    const response = await (what === "label" ? context.LabelMembers : context.AnnotateMembers)(request, options);
    return { ids: response.ids, changedIds: response.changedIds, ...toSelected(response) };
  } catch (error) {
    // A service of the first release sees no target, and says only that. A strict listing fails with the true cause.
    if (strict && hasCode(error, "INVALID_ARGUMENT") && !hasReason(error, "unknown_key")) {
      await context.ListMembers({ strict, pageSize: 1 }, options);
    }
    throw error;
  }
}
