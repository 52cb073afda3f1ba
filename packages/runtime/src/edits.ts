import { type Edit, limits } from "@muster/protocol";

/** A Lua library for changing the labels and annotations of a member or a job. */
export { default as editLua } from "./lua/edit.lua";

export type Edits = { readonly labels?: Edit; readonly annotations?: Edit };

export const editLimits = { labels: limits.labelsPerMember, annotations: limits.annotationBytes };
