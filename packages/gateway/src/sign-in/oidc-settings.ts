import { dirname, resolve } from "node:path";
import { messageOf } from "@muster/base";
import { invalid, readTextFile, type Scope } from "@muster/protocol";
import { roleNames } from "@muster/runtime";
import { checkedScope } from "@muster/targeting";
import { isPrivateUrl } from "@muster/transport";
import { isNode, LineCounter, parseDocument } from "yaml";
import * as z from "zod";

const text = z.string().trim().min(1, "it is empty");
// In a scope, an empty list would mean "anything".
const texts = z.union(
  [text.transform((one) => [one]), z.array(text).min(1, "it is empty")],
  "it must be a list of words",
);

const mapping = z
  .strictObject({
    group: text,
    role: z.enum(roleNames, `it must be one of ${roleNames.join(", ")}`),
    target: text.optional(),
    functions: texts.optional(),
    env: texts.optional(),
    users: texts.optional(),
    runbooks: texts.optional(),
  })
  .transform(({ group, role, target = "", functions = [], env = [], users = [], runbooks = [] }, context) => {
    let scope: Scope | undefined;
    try {
      scope = checkedScope({ target, functions, env, users, runbooks }, new Map());
      if (runbooks.length > 0 && role !== "operator") throw invalid("runbooks go with the role operator");
    } catch (error) {
      context.addIssue(messageOf(error));
    }
    return { group, role, scope };
  });

const settings = z.strictObject({
  issuer: text.refine(isPrivateUrl, "it must be an https:// URL"),
  client_id: text,
  client_secret_file: text.optional(),
  client_auth: z.enum(["post", "basic"], "it must be post or basic").default("post"),
  scopes: texts.default(["email", "profile"]),
  name_claim: text.default("email"),
  groups_claim: text.default("groups"),
  mappings: z.array(mapping).min(1, "it is empty, so nobody could sign in"),
});

export type OidcSettings = z.output<typeof settings> & { readonly clientSecret: string | undefined };
export type Mapping = OidcSettings["mappings"][number];

export function readOidcSettings(path: string): OidcSettings {
  const lineCounter = new LineCounter();
  // Every value is text, so that a client id or a group made of digits keeps all of them.
  const document = parseDocument(readTextFile(path), { lineCounter, schema: "failsafe", prettyErrors: false });
  const refusal = (offset: number, problem: string): Error =>
    invalid(`cannot read ${path}, line ${lineCounter.linePos(offset).line}: ${problem}`);
  const [syntax] = document.errors;
  if (syntax) throw refusal(syntax.pos[0], syntax.message);

  let given: unknown;
  try {
    given = document.toJS() ?? {};
  } catch (error) {
    throw invalid(`cannot read ${path}: ${messageOf(error)}`);
  }
  const { data, error } = settings.safeParse(given, { error: sentenceOf });
  if (error) {
    // A mistyped key also makes the right one missing, and is the more useful of the two to hear of.
    const issue =
      error.issues.find(({ code }) => code === "unrecognized_keys") ?? (error.issues[0] as z.core.$ZodIssue);
    const keys = [...issue.path, ...(issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [])];
    const node = keys.map((_, i) => document.getIn(keys.slice(0, i + 1), true)).findLast(isNode);
    const name = keys.findLast((key) => typeof key === "string");
    throw refusal(node?.range?.[0] ?? 0, name ? `${name}: ${issue.message}` : issue.message);
  }
  const secretFile = data.client_secret_file && resolve(dirname(path), data.client_secret_file);
  const clientSecret = secretFile && readTextFile(secretFile).trim();
  if (clientSecret === "") throw invalid(`${secretFile} is empty`);
  return { ...data, clientSecret };
}

function sentenceOf(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "unrecognized_keys") return "there is no such setting";
  if (issue.code !== "invalid_type") return undefined;
  const forms: Record<string, string> = { string: "text", array: "a list", object: "a map of settings" };
  return issue.input === undefined ? "it is missing" : `it must be ${forms[issue.expected] ?? issue.expected}`;
}
