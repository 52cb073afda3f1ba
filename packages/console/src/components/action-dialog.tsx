import { Button, type ButtonProps, Group, Modal, type ModalProps, Stack } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { useIsMutating, useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { report } from "../api/outage.ts";
import { queryClient } from "../api/query-client.ts";
import { Problem } from "./states.tsx";

/** A change to the mesh. After it, every view reads again. */
export function useAction<Result>(act: () => Promise<Result>, onSuccess?: (result: Result) => void) {
  return useMutation({
    mutationFn: act,
    onError: (error) => report("action", error),
    onSuccess(result) {
      void queryClient.invalidateQueries();
      onSuccess?.(result);
    },
  });
}

interface FormProps {
  /** The words on the button that does it. */
  readonly verb: string;
  readonly isDangerous?: boolean;
  readonly isReady?: boolean;
  readonly act: () => Promise<unknown>;
  readonly close: () => void;
  /** The dialog has more to show afterwards. */
  readonly staysOpen?: boolean;
  readonly children: ReactNode;
}

/** The inside of a dialog: a question or some fields, and then the change or its error. */
export function ActionForm({ verb, isDangerous, isReady = true, act, close, staysOpen, children }: FormProps) {
  const action = useAction(act, staysOpen ? undefined : close);
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        // React passes the event on through the portal, to any form that holds the dialog's button.
        event.stopPropagation();
        if (isReady && !action.isPending) action.mutate();
      }}
    >
      <Stack gap="sm">{children}</Stack>
      <Stack gap="sm" className="dialog-foot">
        <Problem error={action.error} />
        <Group justify="flex-end" gap="xs">
          <Button variant="default" onClick={close} disabled={action.isPending}>
            Go back
          </Button>
          <Button type="submit" color={isDangerous ? "red" : undefined} loading={action.isPending} disabled={!isReady}>
            {verb}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

/** It stays open while a change is under way, since closing it would look like calling the change off. */
export function Dialog({ onClose, ...modal }: ModalProps) {
  const isBusy = useIsMutating() > 0;
  return <Modal {...modal} onClose={() => isBusy || onClose()} />;
}

interface DialogProps extends Omit<ButtonProps, "children"> {
  readonly label: string;
  readonly title: string;
  readonly width?: string;
  /** Drawn anew each time that the dialog opens. */
  readonly children: (close: () => void) => ReactNode;
}

/** A button, and the dialog that it opens. */
export function DialogButton({ label, title, width, children, ...button }: DialogProps) {
  const [isOpen, { open, close }] = useDisclosure();
  return (
    <>
      <Button variant="default" onClick={open} {...button}>
        {label}
      </Button>
      <Dialog opened={isOpen} onClose={close} title={title} size={width}>
        {children(close)}
      </Dialog>
    </>
  );
}
