import { type JsonObject, messageOf } from "@muster/base";
import { checkFacts, invalid } from "@muster/protocol";
import { collectFacts } from "./collect.ts";
import { readFactsFile } from "./facts-file.ts";

/** What this member says about itself. */
export class Facts {
  json = "{}";
  onChange: ((json: string) => void) | undefined;
  readonly #file: string | undefined;

  private constructor(file: string | undefined) {
    this.#file = file;
  }

  static async load(file: string | undefined): Promise<Facts> {
    const facts = new Facts(file);
    await facts.refresh();
    return facts;
  }

  get values(): JsonObject {
    return JSON.parse(this.json);
  }

  /** If the facts file has become invalid, this throws and the facts stay as they were. */
  async refresh(): Promise<void> {
    const overrides = this.#file === undefined ? {} : await readFactsFile(this.#file);
    let json: string;
    try {
      json = JSON.stringify({ ...collectFacts(), ...overrides });
      checkFacts(json);
    } catch (error) {
      throw invalid(`cannot use ${this.#file ?? "this machine's facts"}: ${messageOf(error).split("\n")[0]}`);
    }
    if (json !== this.json) this.onChange?.(json);
    this.json = json;
  }
}
