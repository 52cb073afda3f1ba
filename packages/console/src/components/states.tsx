import { Button, Skeleton, Stack, Text } from "@mantine/core";
import { messageOf } from "@muster/base";
import { plainLine } from "@muster/text";
import { CircleAlert, Inbox, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Loading } from "../api/queries.ts";

/** The mesh's messages are written to follow "muster: ". */
export function sentenceOf(error: unknown): string {
  return plainLine(messageOf(error)).replace(/^[a-z]+ /, (word) => word[0]?.toUpperCase() + word.slice(1));
}

/** A query's data, or else why there is none yet. */
export function Loaded<Data>({ query, children }: { query: Loading<Data>; children: (data: Data) => ReactNode }) {
  const { data, error, failureReason, refetch } = query;
  if (error) {
    return (
      <Empty icon={CircleAlert} title="This cannot be shown" text={sentenceOf(error)} isAlert>
        <Button variant="default" onClick={() => refetch()}>
          Try again
        </Button>
      </Empty>
    );
  }
  if (data !== undefined) return children(data);
  if (failureReason) return <Empty icon={CircleAlert} title="Waiting for the mesh" text={sentenceOf(failureReason)} />;
  return (
    <Stack gap="sm" p="md" miw={200} role="status" aria-label="Loading">
      {[90, 70, 80].map((width) => (
        <Skeleton key={width} h={16} w={`${width}%`} />
      ))}
    </Stack>
  );
}

interface EmptyProps {
  readonly icon?: LucideIcon;
  readonly title: string;
  readonly text?: ReactNode;
  readonly isAlert?: boolean;
  /** What to do about it. */
  readonly children?: ReactNode;
}

export function Empty({ icon: Icon = Inbox, title, text, isAlert, children }: EmptyProps) {
  return (
    <div className="empty" role={isAlert ? "alert" : undefined}>
      <Icon size={26} strokeWidth={1.5} />
      <Text fw={560}>{title}</Text>
      {text && (
        <Text size="sm" c="dimmed" maw={520}>
          {text}
        </Text>
      )}
      {children && <div>{children}</div>}
    </div>
  );
}

/** Nothing if there is no error. */
export function Problem({ error }: { error: unknown }) {
  return error ? (
    <div className="notice" data-tone="bad" role="alert">
      <CircleAlert size={16} /> <span>{sentenceOf(error)}</span>
    </div>
  ) : null;
}

export function Caution({ children }: { children: ReactNode }) {
  return (
    <div className="notice" data-tone="warn">
      <TriangleAlert size={16} /> <span>{children}</span>
    </div>
  );
}
