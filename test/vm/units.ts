import type { Vm } from "./vm.ts";

/** What systemd says of a unit. A unit with no process has the MainPID "0". */
export async function unitState(vm: Vm, unit: string): Promise<Record<string, string>> {
  const shown = await vm.sh(`systemctl show -p LoadState,UnitFileState,ActiveState,MainPID,NRestarts ${unit}`);
  return Object.fromEntries(shown.split("\n").map((line) => line.split("=")));
}

/** For the report of a test that has failed. */
export async function printJournal(vm: Vm): Promise<void> {
  const journal = await vm.run("journalctl --unit 'muster*' --lines 60 --no-pager", 30_000).catch(() => undefined);
  console.error(journal?.stdout ?? vm.console.slice(-4000));
}
