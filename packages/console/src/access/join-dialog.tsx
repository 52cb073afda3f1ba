import { Checkbox, NumberInput, Text, TextInput } from "@mantine/core";
import { parseDuration, type TokenJson } from "@muster/protocol";
import { Plus } from "lucide-react";
import { useState } from "react";
import { call } from "../api/http.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { type Pairs, toRecord } from "../components/pairs.ts";
import { PairsInput } from "../components/pairs-input.tsx";
import { toDuration } from "../run/draft.ts";
import { JoinedMachines } from "./joined-machines.tsx";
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
  const [hasMuster, setHasMuster] = useState(false);
  const [made, setMade] = useState<{ line: string; token?: TokenJson }>();
  async function create(): Promise<void> {
    const request = {
      labels: toRecord("label", labels),
      idPattern: idPattern.trim(),
      uses: Number(uses),
      ttl: toDuration(parseDuration(ttl.trim())),
    };
    if (!hasMuster) return setMade(await call("CreateInstallLine", { token: request }));
    const { secret, token } = await call("CreateJoinToken", request);
    setMade({ line: `muster agent --dir /var/lib/muster-agent --join ${secret}`, token });
  }
  if (made) {
    const arrivals = made.token && <JoinedMachines token={made.token} />;
    return (
      <ShownOnce label="The line that joins" text={made.line} close={close} after={arrivals}>
        Run this line on the machine, as root.{" "}
        {!hasMuster && "It needs only curl. For any other user, it installs into that user's home folder. "}
        The machine takes its host name as its id, unless you add --id.
      </ShownOnce>
    );
  }
  return (
    <ActionForm verb="Make the line" act={create} close={close} staysOpen>
      <Text size="sm">This makes a join token, and a line that installs the agent and joins with it.</Text>
      <div className="fields">
        <TextInput label="Works for" value={ttl} onChange={({ target }) => setTtl(target.value)} />
        <NumberInput
          label="Machines"
          placeholder={hasMuster ? "Any number" : "1"}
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
      <Checkbox
        label="The machine has muster already"
        checked={hasMuster}
        onChange={({ target }) => setHasMuster(target.checked)}
      />
    </ActionForm>
  );
}
