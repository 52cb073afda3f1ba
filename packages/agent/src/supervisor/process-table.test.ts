import { expect, onTestFinished, test, vi } from "vitest";
import { identify, isAlive, signalProcess } from "./process-table.ts";

test("signals only a live process with the right start time: never a group, init or itself", () => {
  const kill = vi.spyOn(process, "kill").mockReturnValue(true);
  onTestFinished(() => kill.mockRestore());
  const parent = identify(process.ppid);
  const refused = [
    identify(1),
    identify(process.pid),
    { ...parent, startTicks: 1 },
    ...[0, -1, -process.ppid, Number.NaN].map((pid) => ({ ...parent, pid })),
  ];
  for (const target of refused) signalProcess(target, "SIGCONT");
  expect(kill).not.toHaveBeenCalled();

  expect(isAlive(parent)).toBe(true);
  signalProcess(parent, "SIGCONT");
  expect(kill.mock.calls).toEqual([[process.ppid, "SIGCONT"]]);
});
