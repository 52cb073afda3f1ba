import { type Edit, limits } from "@muster/protocol";

/** The input of lua/edit.lua, which changes the labels and annotations of a member or a job. */
export type Edits = { readonly labels?: Edit; readonly annotations?: Edit };

export const editLimits = { labels: limits.labelsPerMember, annotations: limits.annotationBytes };
