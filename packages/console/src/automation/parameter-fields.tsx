import { Checkbox, NativeSelect, PasswordInput, TextInput } from "@mantine/core";
import type { RunbookJson, RunbookParameterJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import type { CallDraft } from "./call-draft.ts";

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
  const help = [parameter.description, pattern && `Pattern: ${pattern}`].filter(Boolean).map(plainLine).join("\n");
  const common = {
    label: name,
    description: help && <span className="lines">{help}</span>,
    inputWrapperOrder: ["label", "input", "description"] as ("label" | "input" | "description")[],
    required,
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value),
  };
  if (type === "secret") return <PasswordInput {...common} value={value ?? ""} autoComplete="new-password" />;
  if (type === "choice" || type === "boolean") {
    const words = type === "boolean" ? ["true", "false"] : choices;
    // A value from the URL is shown even if it is not a choice, since it is what would be sent.
    const options = [...new Set(value ? [...words, value] : words)].map((word) => ({
      value: word,
      label: plainLine(word),
    }));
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
