import { NativeSelect, PasswordInput, SegmentedControl, Select, Text, Textarea, TextInput } from "@mantine/core";
import { getHotkeyHandler } from "@mantine/hooks";
import type { FunctionInfoJson, GetFunctionResponseJson, ParameterInfoJson } from "@muster/protocol";
import { type KeyboardEvent, useState } from "react";
import { useIdentity } from "../api/identity.ts";
import { type Loading, useEveryPage } from "../api/queries.ts";
import { Panel } from "../components/page.tsx";
import { Loaded, sentenceOf } from "../components/states.tsx";
import { choicesOf, fieldOf } from "./arguments.ts";
import { type Draft, hasForm } from "./draft.ts";

interface Editing {
  readonly draft: Draft;
  readonly onChange: (changes: Partial<Draft>) => void;
}

interface Props extends Editing {
  /** "none" until a function has been chosen. */
  readonly name: string;
  readonly described: Loading<GetFunctionResponseJson>;
  readonly onChoose: (name: string) => void;
}

/** A module with more parameters than this gets a filter. */
const manyParameters = 10;

/** What to run: a shell's command, or a function with a field for each of its parameters. */
export function CallFields({ name, described, onChoose, draft, onChange }: Props) {
  const { mayCall } = useIdentity();
  const [wantsForm, setWantsForm] = useState(fieldOf(draft, "shell") !== "" || draft.others !== "");
  const isCommand = name === "cmd.run" && !wantsForm;
  const functions = useEveryPage("ListFunctions", {}, (page) => page.functions, {
    enabled: !isCommand,
    everyMs: false,
  });
  const submit = (event: KeyboardEvent<HTMLTextAreaElement> | globalThis.KeyboardEvent): void =>
    (event.target as HTMLTextAreaElement).form?.requestSubmit();

  return (
    <Panel
      title="What"
      actions={
        mayCall("cmd.run") && (
          <SegmentedControl
            size="xs"
            aria-label="What to run"
            data={["Command", "Function"]}
            value={isCommand ? "Command" : "Function"}
            onChange={(mode) => {
              setWantsForm(mode === "Function");
              onChoose(mode === "Command" ? "" : "none");
            }}
          />
        )
      }
    >
      {isCommand ? (
        <Textarea
          aria-label="Command"
          className="mono-input"
          placeholder="uptime"
          description="It runs through /bin/sh. Ctrl+Enter reviews the job."
          inputWrapperOrder={["input", "description"]}
          autosize
          minRows={3}
          spellCheck={false}
          autoCapitalize="off"
          value={fieldOf(draft, "command")}
          onChange={({ target }) => onChange({ values: { command: target.value } })}
          onKeyDown={getHotkeyHandler([["mod+Enter", submit]])}
        />
      ) : (
        <>
          <Select
            aria-label="Function"
            className="mono-input"
            placeholder="Search functions and modules"
            searchable
            limit={50}
            allowDeselect={false}
            nothingFoundMessage={functions.data ? "No function has this name" : "Loading…"}
            error={functions.error && sentenceOf(functions.error)}
            data={[...new Set([...(functions.data ?? []).map((each) => each.name).filter(hasForm), name])].filter(
              (each) => each !== "none",
            )}
            value={name === "none" ? null : name}
            onChange={(next) => next && next !== name && onChoose(next)}
          />
          {name !== "none" && (
            <Loaded query={described}>
              {(found) =>
                found.function && <Parameters key={name} signature={found.function} draft={draft} onChange={onChange} />
              }
            </Loaded>
          )}
        </>
      )}
    </Panel>
  );
}

function Parameters({ signature, draft, onChange }: Editing & { signature: FunctionInfoJson }) {
  const { summary, parameters, acceptsOthers } = signature;
  const [filter, setFilter] = useState("");
  const rank = ({ required, positional }: ParameterInfoJson): number => Number(!positional && !required);
  const shown = parameters
    // Its value comes from an upload.
    .filter(({ name, type }) => type !== "sha256" && (name.includes(filter.trim()) || fieldOf(draft, name) !== ""))
    .sort((a, b) => rank(a) - rank(b));
  return (
    <>
      <Text size="sm">{summary}</Text>
      {parameters.length > manyParameters && (
        <TextInput
          size="xs"
          aria-label="Filter the parameters"
          placeholder={`Filter ${parameters.length} parameters`}
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
      )}
      <div className="fields">
        {shown.map((parameter) => (
          <ParameterField
            key={parameter.name}
            parameter={parameter}
            value={fieldOf(draft, parameter.name)}
            onChange={(value) => onChange({ values: { ...draft.values, [parameter.name]: value } })}
          />
        ))}
      </div>
      {(acceptsOthers || draft.others !== "") && (
        <Textarea
          label="Other named arguments"
          description="One on each line, as KEY=TEXT or KEY:=JSON."
          className="mono-input"
          autosize
          spellCheck={false}
          value={draft.others}
          onChange={({ target }) => onChange({ others: target.value })}
        />
      )}
    </>
  );
}

const hints: Readonly<Record<string, string>> = {
  words: "One on each line",
  list: 'a,b or ["a", "b"]',
  object: '{"key": "value"}',
  duration: "30s",
};

function ParameterField({
  parameter,
  value,
  onChange,
}: {
  parameter: ParameterInfoJson;
  value: string;
  onChange: (value: string) => void;
}) {
  const { name, type, help, required, secret, defaultText } = parameter;
  const choices = choicesOf(parameter);
  const common = {
    label: name,
    withAsterisk: required,
    description: help,
    descriptionProps: { className: "clamped", title: help },
    inputWrapperOrder: ["label" as const, "input" as const, "description" as const],
    className: "mono-input",
    value,
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value),
  };
  if (choices)
    return (
      <NativeSelect
        {...common}
        data={[{ value: "", label: defaultText ? `(default: ${defaultText})` : "(not set)" }, ...choices]}
      />
    );
  if (secret) return <PasswordInput {...common} autoComplete="off" />;
  return <Textarea {...common} autosize spellCheck={false} placeholder={defaultText || hints[type]} />;
}
