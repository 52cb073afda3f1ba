import { NumberInput, Text, TextInput } from "@mantine/core";
import { parseDuration } from "@muster/protocol";
import { Plus } from "lucide-react";
import { useState } from "react";
import { call } from "../api/http.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { type Pairs, toRecord } from "../components/pairs.ts";
import { PairsInput } from "../components/pairs-input.tsx";
import { toDuration } from "../run/draft.ts";
import { ShownOnce } from "./shown-once.tsx";

export function JoinButton() {
  return (
    <DialogButton label="Add a machine" title="Add a machine" width="lg" leftSection={<Plus size={15} />}>
      {(close) => <JoinForm close={close} />}
    </DialogButton>
  );
}

function JoinForm({ close }: { close: () => void }) {
  const [labels, setLabels] = useState<Pairs>([]);
  const [idPattern, setIdPattern] = useState("");
  const [ttl, setTtl] = useState("1h");
  const [uses, setUses] = useState<string | number>(1);
  const [secret, setSecret] = useState("");
  async function create(): Promise<void> {
    const request = { labels: toRecord("label", labels), idPattern: idPattern.trim(), uses: Number(uses) };
    setSecret((await call("CreateJoinToken", { ...request, ttl: toDuration(parseDuration(ttl.trim())) })).secret);
  }
  if (secret) {
    return (
      <ShownOnce
        label="The line that joins"
        text={`muster agent --dir /var/lib/muster-agent --join ${secret}`}
        close={close}
      >
        Install muster on the machine, and run this line there as root. The machine takes its host name as its id,
        unless you add --id.
      </ShownOnce>
    );
  }
  return (
    <ActionForm verb="Make the line" act={create} close={close} staysOpen>
      <Text size="sm">This makes a join token, and the line with which a machine uses it.</Text>
      <div className="fields">
        <TextInput label="Works for" value={ttl} onChange={({ target }) => setTtl(target.value)} />
        <NumberInput
          label="Machines"
          placeholder="Any number"
          min={1}
          allowDecimal={false}
          allowNegative={false}
          hideControls
          value={uses}
          onChange={setUses}
        />
        <TextInput
          label="Ids that may join"
          placeholder="Any. Try web-*"
          value={idPattern}
          onChange={({ target }) => setIdPattern(target.value)}
        />
      </div>
      <PairsInput noun="label" label="Labels for each machine" pairs={labels} onChange={setLabels} />
    </ActionForm>
  );
}
