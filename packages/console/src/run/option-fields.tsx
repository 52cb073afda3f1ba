import { Button, Checkbox, Group, NativeSelect, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Panel } from "../components/page.tsx";
import { PairsInput } from "../components/pairs-input.tsx";
import { type Draft, switchFlags, type TextFlag } from "./draft.ts";

interface Props {
  readonly draft: Draft;
  readonly onChange: (changes: Partial<Draft>) => void;
}

type Fields = Partial<Record<TextFlag, readonly [label: string, placeholder: string]>>;

const rolloutFields: Fields = {
  batch: ["At a time", "All. Try 5, or 1,10%,50%"],
  canary: ["Canaries", "A target that goes first"],
  "max-failures": ["Failures allowed", "0. Try 2 or 10%"],
  "batch-wait": ["Wait between stages", "None. Try 30s"],
};

const optionFields: Fields = {
  title: ["Title", "What the job is for"],
  timeout: ["Timeout", "None. Try 5m"],
  user: ["User", "The agent's"],
  cwd: ["Folder", "The user's home"],
  "wait-online": ["Wait for members that are away", "Do not wait. Try 1h"],
  splay: ["Random delay", "None. Try 30s"],
  "ok-exit": ["Exit codes that succeed", "0"],
  "from-job": ["Only members of an earlier job", "ID, or ID:failed,lost"],
};

const switchLabels = {
  check: "Check only: change nothing",
  diff: "Show diffs",
  sensitive: "Sensitive: keep arguments and output secret",
  strict: "Strict: refuse a label or fact that no member has",
  raw: "Refuse more than one member",
};

export function RolloutFields(props: Props) {
  const { draft, onChange } = props;
  return (
    <Panel title="Rollout">
      <div className="fields">
        <TextFields fields={rolloutFields} {...props} />
        <NativeSelect
          label="Order"
          data={[
            { value: "", label: "By id" },
            { value: "natural", label: "Natural: web-2 before web-10" },
            { value: "random", label: "Random" },
          ]}
          value={draft.flags.order ?? ""}
          onChange={({ target }) => onChange({ flags: { ...draft.flags, order: target.value } })}
        />
      </div>
    </Panel>
  );
}

export function OptionFields(props: Props) {
  const { draft, onChange } = props;
  const { flags, env, labels } = draft;
  const isAnySet =
    env.length + labels.length > 0 ||
    [...Object.keys(optionFields), ...switchFlags].some((flag) => flags[flag as TextFlag]);
  const [isOpen, { toggle }] = useDisclosure(isAnySet);
  return (
    <Panel
      title="Options"
      flush={!isOpen}
      actions={
        <Button size="xs" variant="default" aria-expanded={isOpen} onClick={toggle}>
          {isOpen ? "Hide options" : "Show options"}
        </Button>
      }
    >
      {isOpen && (
        <>
          <div className="fields">
            <TextFields fields={optionFields} {...props} />
          </div>
          <Group gap="lg" my={4}>
            {switchFlags.map((flag) => (
              <Checkbox
                key={flag}
                label={switchLabels[flag]}
                checked={flags[flag] ?? false}
                onChange={({ target }) => onChange({ flags: { ...flags, [flag]: target.checked } })}
              />
            ))}
          </Group>
          <PairsInput noun="variable" label="Environment" pairs={env} onChange={(pairs) => onChange({ env: pairs })} />
          <PairsInput
            noun="label"
            label="The job's labels"
            pairs={labels}
            onChange={(pairs) => onChange({ labels: pairs })}
          />
        </>
      )}
    </Panel>
  );
}

function TextFields({ fields, draft: { flags }, onChange }: Props & { fields: Fields }) {
  return Object.entries(fields).map(([flag, [label, placeholder]]) => (
    <TextInput
      key={flag}
      label={label}
      placeholder={placeholder}
      autoComplete="off"
      value={flags[flag as TextFlag] ?? ""}
      onChange={({ target }) => onChange({ flags: { ...flags, [flag]: target.value } })}
    />
  ));
}
