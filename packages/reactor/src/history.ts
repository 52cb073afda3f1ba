import type { Mesh } from "@muster/client";
import type { Cause, Resource } from "./handler.ts";

/** One attempt of one handler, or a note about it. */
export interface HistoryEntry {
  /** RFC 3339, by the reactor's clock. */
  readonly at: string;
  readonly handler: string;
  readonly cause: Cause;
  readonly attempt: number;
  /** After `failed` and `interrupted` it is tried again. */
  readonly outcome: "succeeded" | "failed" | "gave up" | "interrupted" | "slowed";
  readonly message?: string | undefined;
}

const mostKept = 50;
const mostDeparted = 1000;

export const historyKey = (resource: Resource, id: string): string => `history/${resource}/${id}`;

/** Oldest first. A member's history outlasts it. */
export async function readHistory(
  mesh: Mesh,
  reactor: string,
  resource: Resource,
  id: string,
): Promise<HistoryEntry[]> {
  const [text = "[]"] = (await mesh.reactors.read(reactor, historyKey(resource, id))).values();
  return JSON.parse(text);
}

/** When it is full the oldest entry goes, but not one that gave up while those are few. */
export function withEntry(history: readonly HistoryEntry[], entry: HistoryEntry): HistoryEntry[] {
  const expendable = history.slice(0, mostKept / 2).findIndex(({ outcome }) => outcome !== "gave up");
  return [...(history.length < mostKept ? history : history.toSpliced(Math.max(0, expendable), 1)), entry];
}

/** Of these members' histories, the keys of all but the newest, so that machines that come and go fill no memory. */
export function oldestOf(departed: readonly (readonly [key: string, history: readonly HistoryEntry[]])[]): string[] {
  return departed
    .map(([key, history]) => ({ key, at: Date.parse(history.at(-1)?.at ?? "") }))
    .sort((a, b) => b.at - a.at)
    .slice(mostDeparted)
    .map(({ key }) => key);
}
