import { Button, Group, Modal, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { useIdentity, useSignOut } from "../api/identity.ts";

/** Anyone can send a link of their own, and would then own the sensitive jobs that are typed in here. */
export function ReplacedNotice({ before }: { before: string }) {
  const { name } = useIdentity().token;
  const [isOpen, { close }] = useDisclosure(true);
  const signOut = useSignOut();
  return (
    <Modal opened={isOpen} onClose={close} closeOnClickOutside={false} title={`You are now signed in as ${name}`}>
      <Text size="sm">
        You were signed in as {before}, and the link that you opened was made by {name}. Whatever you run from now on
        belongs to {name}, who can read its arguments and output.
      </Text>
      <Group justify="flex-end" gap="xs" mt="md">
        <Button variant="default" onClick={() => signOut.mutate()}>
          Sign out
        </Button>
        <Button onClick={close}>Go on as {name}</Button>
      </Group>
    </Modal>
  );
}
