import type { Mesh } from "@muster/client";
import type { Cause, Resource } from "./handler.ts";

/** One attempt of one handler, or a note about it. */
export interface HistoryEntry {
  /** RFC 3339, by the reactor's clock. */
  readonly at: string;
  readonly handler: string;
  readonly cause: Cause;
  readonly attempt: number;
  /** After `failed` and `interrupted`, the handler is tried again. */
  readonly outcome: "succeeded" | "failed" | "gave up" | "interrupted" | "slowed";
  readonly message?: string | undefined;
}

const maxEntries = 50;
const maxDepartedHistories = 1000;

export const historyKey = (resource: Resource, id: string): string => `history/${resource}/${id}`;

/** Reads an object's history, oldest entry first. A member's history is kept after the member has left. */
export async function readHistory(
  mesh: Mesh,
  reactor: string,
  resource: Resource,
  id: string,
): Promise<HistoryEntry[]> {
  const [text = "[]"] = (await mesh.reactors.read(reactor, historyKey(resource, id))).values();
  return JSON.parse(text);
}

/**
 * Adds an entry. A full history drops its oldest entry, but spares entries that gave up while those fill less than
 * half.
 */
export function withEntry(history: readonly HistoryEntry[], entry: HistoryEntry): HistoryEntry[] {
  const expendable = history.slice(0, maxEntries / 2).findIndex(({ outcome }) => outcome !== "gave up");
  return [...(history.length < maxEntries ? history : history.toSpliced(Math.max(0, expendable), 1)), entry];
}

/**
 * Given the histories of members that have left, returns the keys of all but the newest. Deleting those keeps machines
 * that come and go from filling the mesh's memory.
 */
export function historiesToDelete(
  departed: readonly (readonly [key: string, history: readonly HistoryEntry[]])[],
): string[] {
  return departed
    .map(([key, history]) => ({ key, at: Date.parse(history.at(-1)?.at ?? "") }))
    .sort((a, b) => b.at - a.at)
    .slice(maxDepartedHistories)
    .map(({ key }) => key);
}
