import { ActionIcon, CopyButton } from "@mantine/core";
import { plainText } from "@muster/text";
import { Check, Copy } from "lucide-react";

/** A command line or a secret, with a button that copies it. */
export function Copyable({ text, label }: { text: string; label: string }) {
  return (
    <figure className="copyable" aria-label={label}>
      <code>{plainText(text)}</code>
      <CopyButton value={text}>
        {({ copied, copy }) => (
          <ActionIcon variant="subtle" color="gray" onClick={copy} aria-label={copied ? "Copied" : "Copy"}>
            {copied ? <Check size={15} /> : <Copy size={15} />}
          </ActionIcon>
        )}
      </CopyButton>
    </figure>
  );
}
