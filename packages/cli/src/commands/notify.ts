import type { Notification, NotificationOptions } from "@muster/client";
import { notificationFormats, notificationTopics } from "@muster/protocol";
import { type Command, Option } from "commander";
import { print, printJson, printTable, timeText } from "../display/terminal.ts";
import { asList, examples, withMesh } from "../options.ts";

const addExample = "muster notify add ops --url https://hooks.example.com/muster --on failed,recovered,offline";

export function addNotifyCommands(program: Command): void {
  const notify = program
    .command("notify")
    .description("tell a webhook of failures, requests for approval, missed slots and machines that go offline")
    .addHelpText("after", examples(addExample, "muster notify test ops"));

  notify
    .command("add")
    .description("store a webhook, or replace the one of that name, and print the secret that signs its messages")
    .argument("<name>")
    .requiredOption("--url <url>", "where to post; redirects are not followed")
    .requiredOption("--on <events>", `any of ${notificationTopics.join(",")}`, asList)
    .addOption(new Option("--format <format>", "the form of its messages (default: json)").choices(notificationFormats))
    .addHelpText("after", examples(addExample))
    .action((name: string, options: NotificationOptions, command: Command) =>
      withMesh(command, async (mesh) => print(await mesh.notifications.add(name, options))),
    );

  notify
    .command("list")
    .description("list the notifications, and whether their messages get through")
    .option("--json", "print one line of JSON for each notification")
    .addHelpText("after", examples("muster notify list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const notifications = await mesh.notifications.list();
        if (json) notifications.forEach(printJson);
        else printTable(["NAME", "STATE", "TO", "ON", "FORMAT"], notifications.map(rowOf));
      }),
    );

  notify
    .command("test")
    .description("send one message, and say whether the receiver took it")
    .argument("<name>")
    .addHelpText("after", examples("muster notify test ops"))
    .action((name: string, _flags, command: Command) =>
      withMesh(command, async (mesh) => {
        await mesh.notifications.test(name);
        print("the receiver took the message");
      }),
    );

  notify
    .command("remove")
    .description("remove a notification, and the messages that wait for it")
    .argument("<name>")
    .addHelpText("after", examples("muster notify remove ops"))
    .action((name: string, _flags, command: Command) => withMesh(command, (mesh) => mesh.notifications.remove(name)));
}

function rowOf({ name, origin, on, format, failing, error, waiting, dropped, deliveredAt }: Notification): string[] {
  const state = [
    failing ? `failing: ${error}` : deliveredAt ? `delivered at ${timeText(deliveredAt)}` : "nothing sent yet",
    waiting > 0 && `${waiting} waiting`,
    dropped > 0 && `${dropped} dropped`,
  ];
  return [name, state.filter(Boolean).join("; "), origin, on.join(), format];
}
