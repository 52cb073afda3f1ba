import { ActionIcon, Group, TextInput } from "@mantine/core";
import { ChevronDown, ChevronUp, Search } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { useRpc } from "../api/queries.ts";
import { sentenceOf } from "../components/states.tsx";
import { formatCount } from "../components/text.tsx";
import type { useTypedParam } from "../components/url-state.ts";

interface Props {
  readonly source: { readonly jobId: string; readonly member: string; readonly stderr: boolean };
  readonly text: ReturnType<typeof useTypedParam>;
  readonly isOver: boolean;
  /** Told the line of the current match. */
  readonly onShow: (line: number | undefined) => void;
}

/** The mesh searches, and gives the matches in pages of this many. */
const pageSize = 1000;

/** Which match is current. `skips` has the line from which each page of matches was sought. */
interface Place {
  readonly text: string;
  readonly skips: readonly number[];
  readonly index: number;
}

export function OutputSearch({ source, text: { typed, settled: text, type }, isOver, onShow }: Props) {
  const start: Place = { text, skips: [0], index: 0 };
  const [last, setPlace] = useState(start);
  const { skips, index } = last.text === text ? last : start;
  const request = { ...source, text, skip: skips.at(-1) };
  const { data, error } = useRpc("SearchOutput", request, { enabled: text !== "", everyMs: () => !isOver && 2000 });
  const { lines = [], more = false } = data ?? {};
  const line = lines[index];
  const show = useEffectEvent(onShow);
  useEffect(() => show(line), [line]);

  function step(by: 1 | -1): void {
    const next = index + by;
    if (next >= lines.length) setPlace(more ? { text, skips: [...skips, (line ?? 0) + 1], index: 0 } : start);
    else if (next >= 0) setPlace({ text, skips, index: next });
    else if (skips.length > 1) setPlace({ text, skips: skips.slice(0, -1), index: pageSize - 1 });
    else if (!more) setPlace({ text, skips, index: lines.length - 1 });
  }

  const before = (skips.length - 1) * pageSize;
  const count = `${formatCount(before + index + 1)} of ${formatCount(before + lines.length)}${more ? "+" : ""}`;
  return (
    <Group gap={4} wrap="nowrap">
      <TextInput
        size="xs"
        w={200}
        aria-label="Search the output"
        placeholder="Search"
        leftSection={<Search size={13} />}
        value={typed}
        error={error && sentenceOf(error)}
        onChange={({ target }) => type(target.value)}
        onKeyDown={({ key, shiftKey }) => key === "Enter" && lines.length > 0 && step(shiftKey ? -1 : 1)}
      />
      <ActionIcon
        variant="default"
        size={30}
        aria-label="Previous match"
        disabled={lines.length === 0}
        onClick={() => step(-1)}
      >
        <ChevronUp size={15} />
      </ActionIcon>
      <ActionIcon
        variant="default"
        size={30}
        aria-label="Next match"
        disabled={lines.length === 0}
        onClick={() => step(1)}
      >
        <ChevronDown size={15} />
      </ActionIcon>
      <span role="status" className="match-count">
        {data && (lines.length > 0 ? count : "No match")}
      </span>
    </Group>
  );
}
