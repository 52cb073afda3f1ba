import { Button, Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Copyable } from "../components/copyable.tsx";
import { Caution } from "../components/states.tsx";

/** A new secret, or a line that holds one. */
export function ShownOnce({
  label,
  text,
  close,
  caution = "Copy it now. The mesh keeps only the token's hash, and cannot show it again.",
  children,
  after,
}: {
  caution?: string;
  label: string;
  text: string;
  close: () => void;
  children: ReactNode;
  /** What becomes of it. */
  after?: ReactNode;
}) {
  return (
    <Stack gap="sm">
      <Text size="sm">{children}</Text>
      <Copyable label={label} text={text} />
      <Caution>{caution}</Caution>
      {after}
      <Group justify="flex-end">
        <Button onClick={close} autoFocus>
          Done
        </Button>
      </Group>
    </Stack>
  );
}
