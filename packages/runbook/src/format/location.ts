import { messageOf } from "@muster/base";

export type Path = readonly PropertyKey[];

/** A place in a runbook's file, at which problems can be reported. */
export class Location {
  readonly #path: Path;
  readonly #report: (path: Path, problem: string) => void;

  constructor(report: (path: Path, problem: string) => void, path: Path = []) {
    this.#report = report;
    this.#path = path;
  }

  at(...keys: PropertyKey[]): Location {
    return new Location(this.#report, [...this.#path, ...keys]);
  }

  report(problem: string): void {
    this.#report(this.#path, problem);
  }

  /** Reports what `read` throws, and then returns nothing. */
  attempt<Value>(read: () => Value): Value | undefined {
    try {
      return read();
    } catch (error) {
      this.report(messageOf(error));
      return undefined;
    }
  }
}
