import { excerpt } from "@muster/base";
import type { AuditEntryInit } from "@muster/protocol";

/** What the audit log is to say of a call: the members that it touched, and any other details. */
export type CallDescription = { readonly members?: readonly string[] | undefined } & Readonly<Record<string, unknown>>;

export function toAuditEntry(action: string, { members = [], ...details }: CallDescription): AuditEntryInit {
  return { action, members: members.map((id) => excerpt(id, 253)), details: detailsOf(details) };
}

/** Turns the values into short text, and leaves out those that are not set. */
export function detailsOf(details: Readonly<Record<string, unknown>>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(details).flatMap(([key, value]) => (value ? [[key, excerpt(String(value), 1000)]] : [])),
  );
}

/** As `muster label` takes them: `KEY=VALUE` for each that is set, and `KEY-` for each that is removed. */
export function changesOf(set: Record<string, string>, remove: string[], withValues = true): string {
  const assignments = Object.entries(set).map(([key, value]) => `${key}=${withValues ? value : "..."}`);
  return [...assignments, ...remove.map((key) => `${key}-`)].join(" ");
}
