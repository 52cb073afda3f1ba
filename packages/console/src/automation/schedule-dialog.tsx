import { Checkbox, NativeSelect, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { enumOfWord, hasCode, invalid, overlapRules, parseDuration } from "@muster/protocol";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useLocation } from "wouter";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { useEveryPage } from "../api/queries.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { sentenceOf } from "../components/states.tsx";
import { Time } from "../components/text.tsx";
import { toDuration } from "../run/draft.ts";
import { emptyCall, toCall } from "./call-draft.ts";
import { CallFields } from "./parameter-fields.tsx";

export function NewScheduleButton() {
  return (
    <DialogButton label="New schedule" title="A new schedule" width="lg" variant="filled">
      {(close) => <ScheduleForm close={close} />}
    </DialogButton>
  );
}

const blank = {
  name: "",
  when: "",
  zone: "UTC",
  overlap: "skip",
  catchUp: "",
  jitter: "",
  runbook: "",
  target: "",
  command: "",
};

const durationOf = (text: string): string | undefined =>
  text.trim() ? toDuration(parseDuration(text.trim())) : undefined;

/** A time begins with its date, an interval is one word, and a cron expression is five or a name. */
function timingOf(when: string, zone: string) {
  if (/^\s*\d{4}-/.test(when)) {
    const isWhole = /(Z|[+-]\d\d:\d\d)$/.test(when.trim()) && !Number.isNaN(Date.parse(when.trim()));
    if (!isWhole) throw invalid("a time needs its offset, as in 2030-01-31T02:30Z");
    return { at: new Date(when.trim()).toISOString() };
  }
  return /^[\d.]\S*$/.test(when.trim()) ? { every: durationOf(when) } : { cron: when, zone: zone.trim() };
}

function ScheduleForm({ close }: { close: () => void }) {
  const [, navigate] = useLocation();
  const { mayStartRunbooks } = useIdentity();
  const [texts, setTexts] = useState(blank);
  const [draft, setDraft] = useState(emptyCall);
  const [failOnChange, setFailOnChange] = useState(false);
  const runbooks = useEveryPage("ListRunbooks", {}, (page) => page.runbooks, { enabled: mayStartRunbooks }).data ?? [];
  const runbook = runbooks.find(({ name }) => name === texts.runbook);
  const field = (key: keyof typeof blank) => ({
    value: texts[key],
    autoComplete: "off",
    onChange: ({ target }: { target: { value: string } }) => {
      setTexts({ ...texts, [key]: target.value });
      if (key === "runbook") setDraft(emptyCall);
    },
  });
  const [{ when, zone }] = useDebouncedValue(texts, 200);
  const preview = useQuery({
    queryKey: ["PreviewSlots", when, zone],
    queryFn: async ({ signal }) => call("PreviewSlots", { timing: timingOf(when, zone) }, signal),
    enabled: when.trim() !== "",
  });

  async function add(): Promise<void> {
    const name = texts.name.trim();
    const exists = await call("GetSchedule", { name, pageSize: 1 }).then(Boolean, (error: unknown) =>
      hasCode(error, "NOT_FOUND") ? false : Promise.reject(error),
    );
    if (exists) throw invalid(`there is already a schedule named ${name}`);
    const job = { target: texts.target.trim(), invocation: { function: "cmd.run", args: [texts.command] } };
    const spec = {
      name,
      timing: timingOf(texts.when, texts.zone),
      overlap: enumOfWord("OVERLAP", texts.overlap as (typeof overlapRules)[number]),
      catchUp: durationOf(texts.catchUp),
      jitter: durationOf(texts.jitter),
      failOnChange: failOnChange && runbook !== undefined,
      ...(runbook ? { runbook: toCall(runbook, draft) } : { job }),
    };
    await call("AddSchedule", { spec });
    navigate(`/schedules/${name}`);
  }

  const needed = [texts.name, texts.when, ...(runbook ? [] : [texts.target, texts.command])];
  const actions = [
    { value: "", label: "A shell command" },
    ...runbooks.map(({ name }) => ({ value: name, label: `The runbook ${name}` })),
  ];
  return (
    <ActionForm verb="Add the schedule" isReady={needed.every((text) => text.trim())} act={add} close={close}>
      <div className="fields">
        <TextInput label="Name" data-autofocus {...field("name")} />
        <NativeSelect label="Starts" data={actions} {...field("runbook")} />
      </div>
      {runbook ? (
        <CallFields runbook={runbook} draft={draft} onChange={setDraft} />
      ) : (
        <div className="fields">
          <TextInput label="Target" className="mono-input" placeholder="I@role:db" {...field("target")} />
          <TextInput label="Command" className="mono-input" placeholder="/usr/local/bin/backup" {...field("command")} />
        </div>
      )}
      <div className="fields">
        <TextInput
          label="When"
          className="mono-input"
          placeholder="30 2 * * *, 15m or a time"
          error={preview.error && sentenceOf(preview.error)}
          {...field("when")}
        />
        <TextInput label="Zone of a cron expression" {...field("zone")} />
        <NativeSelect label="If the last one is still going" data={[...overlapRules]} {...field("overlap")} />
        <TextInput label="Catch up after an outage" placeholder="A minute. Try 1h" {...field("catchUp")} />
        <TextInput label="Jitter" placeholder="None. Try 5m" {...field("jitter")} />
      </div>
      {runbook && (
        <Checkbox
          label="Count a change as a failure, for notifications"
          checked={failOnChange}
          onChange={({ target }) => setFailOnChange(target.checked)}
        />
      )}
      <Text size="sm" c="dimmed" role="status" className="times">
        {preview.data && (preview.data.times.length > 0 ? "Next, in your own zone: " : "It would never be due.")}
        {preview.data?.times.map((time) => (
          <Time key={time} value={time} />
        ))}
      </Text>
    </ActionForm>
  );
}
