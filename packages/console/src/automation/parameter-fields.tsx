import { Checkbox, NativeSelect, PasswordInput, TextInput } from "@mantine/core";
import type { RunbookJson, RunbookParameterJson } from "@muster/protocol";
import { plainLine, shellWord } from "@muster/text";

/** What has been typed. A parameter that has not been touched is absent, and gets its default. */
export interface CallDraft {
  readonly values: Readonly<Record<string, string>>;
  readonly limit: string;
  readonly check: boolean;
}

export const emptyCall: CallDraft = { values: {}, limit: "", check: false };

export function toCall({ name }: RunbookJson, { values, limit, check }: CallDraft) {
  const parameters = Object.fromEntries(Object.entries(values).filter(([, value]) => value !== ""));
  return { name, parameters, limit: limit.trim(), check };
}

/** A secret is read from a file, and so is not on screen. */
export function commandLineOf(runbook: RunbookJson, draft: CallDraft): string {
  const { name, parameters, limit, check } = toCall(runbook, draft);
  const isSecret = (key: string): boolean => runbook.parameters.some((it) => it.name === key && it.type === "secret");
  const words = Object.entries(parameters).map(([key, value]) =>
    isSecret(key) ? `--param-file ${key}=FILE` : shellWord(`${key}=${value}`),
  );
  const flags = [...(limit ? ["--limit", shellWord(limit)] : []), ...(check ? ["--check"] : [])];
  return ["muster runbook run", name, ...words, ...flags].join(" ");
}

interface Props {
  readonly runbook: RunbookJson;
  readonly draft: CallDraft;
  readonly onChange: (draft: CallDraft) => void;
}

/** A field for each of a runbook's parameters, and for the options of a call. */
export function CallFields({ runbook, draft, onChange }: Props) {
  return (
    <>
      <div className="fields">
        {runbook.parameters.map((parameter) => (
          <Field
            key={parameter.name}
            parameter={parameter}
            value={Object.hasOwn(draft.values, parameter.name) ? draft.values[parameter.name] : undefined}
            onChange={(value) => onChange({ ...draft, values: { ...draft.values, [parameter.name]: value } })}
          />
        ))}
        <TextInput
          label="Only these members"
          className="mono-input"
          placeholder="All of the runbook's"
          autoComplete="off"
          value={draft.limit}
          onChange={({ target }) => onChange({ ...draft, limit: target.value })}
        />
      </div>
      <Checkbox
        label="Check: say what would change, and change nothing"
        checked={draft.check}
        onChange={({ target }) => onChange({ ...draft, check: target.checked })}
      />
    </>
  );
}

interface FieldProps {
  readonly parameter: RunbookParameterJson;
  readonly value: string | undefined;
  readonly onChange: (value: string) => void;
}

function Field({ parameter, value, onChange }: FieldProps) {
  const { name, type, required, defaultValue, choices, pattern } = parameter;
  const help = [parameter.description, pattern && `It must match ${pattern}`].filter(Boolean).join(" ");
  const common = {
    label: name,
    description: plainLine(help) || undefined,
    inputWrapperOrder: ["label", "input", "description"] as ("label" | "input" | "description")[],
    required,
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value),
  };
  if (type === "secret") return <PasswordInput {...common} value={value ?? ""} autoComplete="new-password" />;
  if (type === "choice" || type === "boolean") {
    const words = type === "boolean" ? ["true", "false"] : choices;
    const options = [...new Set(words)].map((word) => ({ value: word, label: plainLine(word) }));
    const data =
      defaultValue === undefined ? [{ value: "", label: required ? "Choose" : "Not set" }, ...options] : options;
    return <NativeSelect {...common} data={data} value={value ?? defaultValue ?? ""} />;
  }
  return (
    <TextInput
      {...common}
      value={value ?? ""}
      placeholder={defaultValue && plainLine(defaultValue)}
      inputMode={type === "number" ? "decimal" : undefined}
      autoComplete="off"
      spellCheck={false}
    />
  );
}
