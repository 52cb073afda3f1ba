import { Text } from "@mantine/core";
import type { TunnelJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { call } from "../api/http.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { kindOf } from "./tunnel-text.tsx";

export function CloseTunnelButton({ tunnel, size }: { tunnel: TunnelJson; size?: "xs" }) {
  const { id: tunnelId, member, who } = tunnel;
  return (
    <DialogButton label="Close" size={size} title={`Close this ${kindOf(tunnel)} on ${plainLine(member)}?`}>
      {(close) => (
        <ActionForm verb="Close the tunnel" isDangerous act={() => call("CloseTunnel", { tunnelId })} close={close}>
          <Text size="sm">It was opened by {plainLine(who)}. Whatever still runs in it is stopped.</Text>
        </ActionForm>
      )}
    </DialogButton>
  );
}
