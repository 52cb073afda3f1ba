import { quote } from "@muster/base";
import { invalid } from "@muster/protocol";

/** Labels or variables as a form holds them, where a row may be blank or a name may be there twice. */
export type Pairs = readonly (readonly [key: string, value: string])[];

export function toRecord(noun: string, pairs: Pairs): Record<string, string> {
  const filled = pairs.map(([key, value]) => [key.trim(), value] as const).filter(([key, value]) => key || value);
  for (const [i, [key]] of filled.entries()) {
    if (key === "" || key.includes("=")) throw invalid(`each ${noun} needs a name, with no "=" in it`);
    if (filled.findIndex(([other]) => other === key) < i) throw invalid(`the ${noun} ${quote(key)} is given twice`);
  }
  return Object.fromEntries(filled);
}
