import { CelScalar, celEnv, celFunc } from "@bufbuild/cel";
import { strings } from "@bufbuild/cel/ext";
import { countingFunctions } from "./cost.ts";

const { DOUBLE, INT } = CelScalar;

const operators: Record<string, (a: number, b: number) => number> = {
  "_+_": (a, b) => a + b,
  "_-_": (a, b) => a - b,
  "_*_": (a, b) => a * b,
  "_/_": (a, b) => a / b,
};

/** CEL refuses `2 * 1.5`. Here a parameter or a fact is an int or a double by its value, which an author cannot know. */
const mixedArithmetic = Object.entries(operators).flatMap(([name, operate]) => [
  celFunc(name, [INT, DOUBLE], DOUBLE, (a, b) => operate(Number(a), b)),
  celFunc(name, [DOUBLE, INT], DOUBLE, (a, b) => operate(a, Number(b))),
]);

/** What an author may call. */
export const library = celEnv({ funcs: [...strings, ...mixedArithmetic] });

export const environment = celEnv({ funcs: [...strings, ...mixedArithmetic, ...countingFunctions(library.funcs)] });
