import { type Json, type JsonObject, messageOf } from "@muster/base";
import { invalid } from "@muster/protocol";

/**
 * Sorts the words after a function's name into positional and named arguments. The last `literalCount`
 * came after `--`, and are never named ones.
 */
export function parseJobArguments(
  name: string,
  words: readonly string[],
  literalCount: number,
): { args: string[]; kwargs: JsonObject } {
  const args: string[] = [];
  const kwargs = new Map<string, Json>();
  // `A=1 env` is a command, and `a=b` is something to echo.
  const firstIsText = name.startsWith("cmd.") || name === "test.echo";

  words.forEach((word, i) => {
    const literal = i >= words.length - literalCount || (i === 0 && firstIsText);
    const [, key, sign, value = ""] = (!literal && /^([A-Za-z_]\w*)(:?=)(.*)$/s.exec(word)) || [];
    if (key === undefined) args.push(word);
    else if (kwargs.has(key)) throw invalid(`the argument ${key} is given twice`);
    else kwargs.set(key, sign === "=" ? value : parseJson(key, value));
  });
  return { args, kwargs: Object.fromEntries(kwargs) };
}

function parseJson(key: string, text: string): Json {
  let value: Json;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw invalid(`what follows ${key}:= is not JSON (${messageOf(error)}); for text, write ${key}=...`);
  }
  const numbers = text.replace(/"(?:[^"\\]|\\.)*"/g, "").match(/-?\d[\d.eE+-]*/g) ?? [];
  const inexact = numbers.find((number) =>
    /^-?\d+$/.test(number) ? !Number.isSafeInteger(Number(number)) : !Number.isFinite(Number(number)),
  );
  if (inexact) throw invalid(`the number ${inexact} in ${key} is too large to arrive exactly: put it in quotes`);
  return value;
}
