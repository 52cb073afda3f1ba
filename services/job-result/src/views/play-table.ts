import type { OutcomeWord } from "@muster/protocol";

export interface TaskRow {
  readonly name: string;
  readonly action: string;
  /** By the member's id. */
  readonly outcomes: Map<string, OutcomeWord>;
}

/** A play's tasks by hosts. Hosts report tasks by name, so the second task of a name on one host is the second on all. */
export class PlayTable {
  readonly rows: TaskRow[] = [];
  cells = 0;
  readonly #namesakes = new Map<string, { readonly rows: TaskRow[]; readonly seen: Map<string, number> }>();

  add(member: string, { name, action, outcome }: { name: string; action: string; outcome: OutcomeWord }): void {
    const key = JSON.stringify([name, action]);
    const namesakes = this.#namesakes.get(key) ?? { rows: [] as TaskRow[], seen: new Map<string, number>() };
    this.#namesakes.set(key, namesakes);
    const turn = namesakes.seen.get(member) ?? 0;
    namesakes.seen.set(member, turn + 1);
    if (turn === namesakes.rows.length) {
      const row = { name, action, outcomes: new Map() };
      namesakes.rows.push(row);
      this.rows.push(row);
    }
    namesakes.rows[turn]?.outcomes.set(member, outcome);
    this.cells += 1;
  }
}
