import { Anchor, Popover, TextInput } from "@mantine/core";
import type { UnknownKeyJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { Crosshair } from "lucide-react";
import { Details } from "./page.tsx";
import { Caution, sentenceOf } from "./states.tsx";

interface Props {
  readonly value: string;
  readonly onChange: (value: string) => void;
  /** The mesh's objection to the target. */
  readonly error: Error | null | undefined;
  readonly placeholder: string;
}

const examples = {
  "web-*": "ids, by a glob",
  "L@web-1,db-2": "a list of ids",
  "I@role:web": "a label",
  "G@os:Debian": "a fact",
  "C@mem_total>=4096": "a comparison with a fact",
  "N@live": "a group",
  "web-* and not I@env:test": "and, or, not, and parentheses",
};

export function TargetInput({ value, onChange, error, placeholder }: Props) {
  return (
    <TextInput
      aria-label="Target"
      className="mono-input grow"
      placeholder={placeholder}
      value={value}
      onChange={({ target }) => onChange(target.value)}
      error={error && sentenceOf(error)}
      errorProps={{ role: "alert" }}
      autoComplete="off"
      autoCapitalize="off"
      spellCheck={false}
      leftSection={<Crosshair size={15} />}
      rightSectionWidth={64}
      rightSection={
        <Popover position="bottom-end" shadow="md">
          <Popover.Target>
            <Anchor component="button" type="button" size="xs">
              Syntax
            </Anchor>
          </Popover.Target>
          <Popover.Dropdown className="syntax">
            <Details items={examples} />
          </Popover.Dropdown>
        </Popover>
      }
    />
  );
}

/** What in a target is probably mistyped. */
export function TargetWarnings({ unknownIds, unknownKeys }: { unknownIds: string[]; unknownKeys: UnknownKeyJson[] }) {
  const warnings = [
    ...(unknownIds.length > 0 ? [`No member has the id ${unknownIds.slice(0, 10).join(", ")}.`] : []),
    ...unknownKeys.map(
      ({ kind, key, suggestion }) => `No member has the ${kind} ${key}.${suggestion && ` Did you mean ${suggestion}?`}`,
    ),
  ];
  return warnings.length > 0 && <Caution>{plainLine(warnings.join(" "))}</Caution>;
}
