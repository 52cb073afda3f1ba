import { ActionIcon, Button, Group, Input, Stack, Textarea, TextInput } from "@mantine/core";
import { Plus, X } from "lucide-react";
import type { Pairs } from "./pairs.ts";

interface Props {
  /** In the singular, such as "label". */
  readonly noun: string;
  readonly label?: string;
  readonly pairs: Pairs;
  readonly onChange: (pairs: Pairs) => void;
}

export function PairsInput({ noun, label, pairs, onChange }: Props) {
  return (
    <Stack gap={6} align="stretch">
      {label && <Input.Label labelElement="div">{label}</Input.Label>}
      {pairs.map(([key, value], i) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a row has no identity but its place
        <Group key={i} gap={6} wrap="nowrap" align="flex-start">
          <TextInput
            aria-label={`Name of ${noun} ${i + 1}`}
            placeholder="name"
            className="mono-input"
            flex={2}
            value={key}
            onChange={({ target }) => onChange(pairs.with(i, [target.value, value]))}
          />
          <Textarea
            aria-label={`Value of ${noun} ${i + 1}`}
            placeholder="value"
            className="mono-input"
            flex={3}
            autosize
            value={value}
            onChange={({ target }) => onChange(pairs.with(i, [key, target.value]))}
          />
          <ActionIcon
            size={36}
            variant="subtle"
            color="gray"
            aria-label={`Remove ${noun} ${i + 1}`}
            onClick={() => onChange(pairs.toSpliced(i, 1))}
          >
            <X size={15} />
          </ActionIcon>
        </Group>
      ))}
      <div>
        <Button
          size="compact-sm"
          variant="default"
          leftSection={<Plus size={14} />}
          onClick={() => onChange([...pairs, ["", ""]])}
        >
          Add a {noun}
        </Button>
      </div>
    </Stack>
  );
}
