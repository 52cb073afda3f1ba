import { type JsonObject, messageOf } from "@muster/base";
import { type ConnectRequestInit, checkFacts, invalid } from "@muster/protocol";
import { collectFacts } from "./collect.ts";
import { readFactsFile } from "./facts-file.ts";
import { localMachine } from "./local-machine.ts";
import { Survey } from "./survey.ts";

/** What this member says about itself. */
export class Facts {
  /** All but the facts that drift. The mesh logs each change of this. */
  json = "{}";
  /** Is given what the mesh must be told. */
  onChange: ((request: ConnectRequestInit) => void) | undefined;
  readonly #file: string | undefined;
  readonly #survey = new Survey(localMachine);
  #collected: JsonObject = {};
  #overrides: JsonObject = {};

  private constructor(file: string | undefined) {
    this.#file = file;
  }

  static async load(file: string | undefined): Promise<Facts> {
    const facts = new Facts(file);
    await facts.refresh();
    return facts;
  }

  get driftingJson(): string {
    return JSON.stringify(this.#survey.drifting);
  }

  get values(): JsonObject {
    return { ...this.#survey.drifting, ...JSON.parse(this.json) };
  }

  /** If the facts file has become invalid, this throws and the facts stay as they were. */
  async refresh(): Promise<void> {
    const overrides = this.#file === undefined ? {} : await readFactsFile(this.#file);
    await this.#survey.refresh();
    this.#update(collectFacts(), overrides);
  }

  /**
   * Reads only the survey's facts again. The others would flood the log of changes on some machines: a host of
   * containers gains and loses addresses all day.
   */
  async resurvey(): Promise<void> {
    await this.#survey.refresh();
    this.#update(this.#collected, this.#overrides);
  }

  #update(collected: JsonObject, overrides: JsonObject): void {
    let json: string;
    try {
      json = JSON.stringify({ ...collected, ...this.#survey.steady, ...overrides });
      checkFacts(json);
    } catch (error) {
      throw invalid(`cannot use ${this.#file ?? "this machine's facts"}: ${messageOf(error).split("\n")[0]}`);
    }
    if (json !== this.json) this.onChange?.({ factsJson: json });
    this.onChange?.({ driftingFacts: { driftingFactsJson: this.driftingJson } });
    this.json = json;
    this.#collected = collected;
    this.#overrides = overrides;
  }
}
