import { excerpt } from "@muster/base";
import type { Mesh, PlayOptions, PlayReport } from "@muster/client";

type HostTask = NonNullable<PlayReport["tasks"]>[number];

export type PlayRequest =
  | ({ readonly op: "begin play"; readonly members: string[] } & Omit<PlayOptions, "requestId">)
  /** A connection gets all of a play's tasks, from the first. There is no answer, so that the play never waits. */
  | { readonly op: "play tasks"; readonly play: string; readonly tasks: HostTask[] }
  | { readonly op: "end play" };

/** Tasks that end together are reported together. */
const gatherMs = 250;
/** Well within the minute after which the mesh takes a silent play for lost. */
const heartbeatMs = 10_000;
/** Even with the longest messages, a report stays under gRPC's limit. */
const tasksPerReport = 100;

/** Passes one play's tasks on to the mesh. It serves one connection from plugin_utils/play_record.py. */
export class PlayRecorder {
  readonly #mesh: Mesh;
  #id: string | undefined;
  /** The tasks that the mesh does not have yet, and how many came before them. */
  #unsent: HostTask[] = [];
  #offset = 0;
  #timer: NodeJS.Timeout | undefined;
  #lastReport: Promise<unknown> = Promise.resolve();

  constructor(mesh: Mesh) {
    this.#mesh = mesh;
  }

  async begin({ op: _, members, title = "", ...play }: PlayRequest & { op: "begin play" }): Promise<string> {
    this.#id = await this.#mesh.plays.begin(members, { ...play, title: excerpt(title, 200) });
    this.#reportIn(heartbeatMs);
    return this.#id;
  }

  add({ play, tasks }: PlayRequest & { op: "play tasks" }): void {
    this.#id = play;
    if (this.#unsent.length === 0) this.#reportIn(gatherMs);
    for (const task of tasks) this.#unsent.push(task);
  }

  /** Does nothing unless a play is being recorded. A play that Ansible has finished is never called interrupted. */
  async end(end: PlayReport["end"]): Promise<void> {
    const id = this.#id;
    this.#id = undefined;
    clearTimeout(this.#timer);
    if (id) await this.#report(id, end);
  }

  #reportIn(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#reportIn(heartbeatMs);
      // What the mesh does not take now is sent again with the next report.
      if (this.#id) this.#report(this.#id).catch(() => {});
    }, delayMs);
  }

  /** One report is under way at a time. */
  #report(id: string, end?: PlayReport["end"]): Promise<void> {
    const report = this.#lastReport.then(async () => {
      do {
        const tasks = this.#unsent.slice(0, tasksPerReport);
        const isLast = tasks.length === this.#unsent.length;
        await this.#mesh.plays.report(id, { offset: this.#offset, tasks, end: isLast ? end : undefined });
        this.#offset += tasks.length;
        this.#unsent = this.#unsent.slice(tasks.length);
      } while (this.#unsent.length > 0);
    });
    this.#lastReport = report.catch(() => {});
    return report;
  }
}
