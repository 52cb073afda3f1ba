import { notOptions as _, failAsTooOld, guardMethods } from "@muster/protocol";
import type { Connection } from "./connection.ts";
import { checkText, compact } from "./fields.ts";

export interface FunctionSummary {
  readonly name: string;
  readonly summary: string;
  readonly honoursCheck: boolean;
}

export interface FunctionSignature extends FunctionSummary {
  /** Those that can be given by position come in their order. */
  readonly parameters: readonly Parameter[];
  /** Whether it accepts named arguments that `parameters` does not list. */
  readonly acceptsOthers: boolean;
}

/** See ParameterInfo in the API. */
export interface Parameter {
  readonly name: string;
  readonly type: string;
  readonly help: string;
  readonly required: boolean;
  readonly positional: boolean;
  readonly secret: boolean;
  readonly choices?: readonly string[];
  readonly defaultText?: string;
}

const tooOld = failAsTooOld("describing functions");

/** What a job can call. The mesh answers, so no member is asked and no job is published. */
export class Functions {
  readonly #connection: Connection;

  static {
    guardMethods(Functions, { list: [], get: [_] });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** The built-in functions and the modules that the token's scope allows, sorted by name. */
  async list(): Promise<FunctionSummary[]> {
    const connection = this.#connection;
    const pages = await connection
      .allPages((pageToken, call) => connection.publisher.ListFunctions({ pageToken }, call))
      .catch(tooOld);
    return pages
      .flatMap(({ functions }) => functions.map(({ name, summary, honoursCheck }) => ({ name, summary, honoursCheck })))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  async get(name: string): Promise<FunctionSignature> {
    checkText("the name", name);
    const connection = this.#connection;
    const answer = await connection.repeat((call) => connection.publisher.GetFunction({ name }, call)).catch(tooOld);
    const { summary = "", honoursCheck = false, acceptsOthers = false, parameters = [] } = answer.function ?? {};
    return {
      name,
      summary,
      honoursCheck,
      parameters: parameters.map(({ choices, defaultText, ...parameter }) =>
        compact<Parameter>({
          ...parameter,
          choices: choices.length > 0 ? choices : undefined,
          defaultText: defaultText || undefined,
        }),
      ),
      acceptsOthers,
    };
  }
}
