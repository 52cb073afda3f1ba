// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are runbooks
import { readdirSync, readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { describePlan } from "../execution/describe-plan.ts";
import { checkRunbook, parseRunbook } from "./parse-runbook.ts";
import { jsonSchema } from "./schema.ts";

const head =
  "name: x\nparameters: { version: {}, token: { type: secret } }\ntarget: '*'\nsteps:\n  - { id: first, sh: a }\n";
/** Its one line is the sixth. */
const withStep = (step: string): string => `${head}  - ${step}\n`;

function callsOf(source: string, parameters = {}): string[] {
  const plan = { runbook: parseRunbook(source), parameters, files: [], members: [], stages: [] };
  return describePlan(plan).stages[0].steps.map(({ action }) => action.call);
}

test.each([
  ["{ sh: a, timout: 5s }", 'there is no key "timout" here: did you mean timeout?'],
  ["{ shell: a }", "use one of id, sh, exec"],
  ["{ exec: echo hi }", "exec: it must be a list"],
  ["{ sh: [a] }", "sh: it must be text, and is a list"],
  ["{ sh: a, retry: 3 }", "retry: it must be a map"],
  ["{ sh: a, retry: { times: many } }", "times: it must be a whole number from 1 to 1000"],
  ["{ wait: soon }", "write it like 500ms"],
  ["{ sh: a, exec: [b] }", "make two steps"],
  ["{ id: b }", "a step needs one of sh, exec"],
  ["{ sh: a, with: { b: c } }", "with: it does not go with sh"],
  ["{ reboot: {}, on: lb-1 }", "on: it does not go with reboot"],
  ["{ id: first, sh: a }", "an earlier step has the id first too"],
  ["{ sh: a, when: steps.first.changed and true }", "CEL has &&, || and !"],
  ["{ sh: a, when: params.version = '1' }", "compare with =="],
  ["{ sh: a, when: sizeof(params.version) }", "CEL has no function sizeof"],
  ["{ sh: a, when: params.verison == '' }", "no parameter verison: did you mean version?"],
  ["{ sh: a, when: version == '' }", "did you mean params.version?"],
  ["{ sh: a, when: steps.frist.changed }", "there is no step frist: did you mean first?"],
  ["{ sh: a, when: steps.first.exit_code == 0 }", "did you mean exitCode?"],
  ["{ id: own, sh: a, when: steps.own.changed }", "the step own has not run yet"],
  ["{ sh: a, when: steps.later.changed }\n  - { id: later, sh: a }", "the step later has not run yet"],
  ["{ sh: a, when: member.name == '' }", "a member has no field name"],
  [`{ sh: a, when: "${"true && ".repeat(200)}true" }`, "the limit is 1000"],
  ["{ exec: [a, '${{ params.version'] }", "has no }}"],
  ["{ exec: [a, ${{ params.version }}] }", "in quotes"],
  ["when: !params.force\n    sh: a", "YAML gives ! a meaning of its own"],
  ["sh: echo a: b", "put the value in quotes"],
  ["{ sh: a, env: { PARAM_VERSION: b } }", "are for the parameters"],
  ["{ sh: a, on: 'web-*' }", "the one id"],
  ["{ sh: a, undo: echo bye }", "with keys such as sh, exec"],
  ["sh: [ -f /x ] && echo hi", "YAML gives [ a meaning of its own"],
  ["sh: echo $PARAM_VERISON", "no parameter sets PARAM_VERISON: did you mean PARAM_VERSION?"],
  ["{ exec: [a, '{{ params.version }}'] }", "with a $"],
  ["{ sh: a, when: params.version }", "is text, and not true or false"],
  ["{ sh: a, when: params.version == 1.10 }", "is compared with a number: put the value in quotes"],
  ["{ sh: a, when: true && steps.first.changed == 'true' }", "is compared with text: write the value without quotes"],
  ["{ exec: [sudo, -n, shopctl, '${{ params.version }}'] }", "could become the program's name"],
])("gives the line and a likely fix for %s", (step, advice) => {
  expect(checkRunbook(withStep(step)).problems).toEqual([{ line: 6, message: expect.stringContaining(advice) }]);
});

const version = "'${{ params.version }}'";

test.each([
  `{ sh: ${version} }`,
  `{ sh: a, undo: { sh: ${version} } }`,
  `{ exec: [${version}] }`,
  `{ exec: [sh, -c, ${version}] }`,
  `{ exec: [/bin/bash, -eo, pipefail, -c, ${version}] }`,
  `{ exec: [bash, -c, "A=\${{ params.version }} b"] }`,
  `{ exec: [sudo, -u, app, env, A=b, timeout, 5, sh, -c, ${version}] }`,
  `{ exec: [sudo, ${version}] }`,
  `{ exec: [docker, exec, app, sh, -c, ${version}] }`,
  `{ exec: [docker, exec, app, python3, -c, ${version}] }`,
  `{ exec: [flock, /tmp/l, -c, ${version}] }`,
  `{ exec: [flock, /tmp/l, ${version}] }`,
  `{ exec: [flock, -n, /tmp/l, ssh, host, ${version}] }`,
  `{ exec: [timeout, -s, KILL, 5, ${version}] }`,
  `{ exec: [timeout, 1.5, su, -c, ${version}] }`,
  `{ exec: [sudo, -n, ssh, host, echo, ${version}] }`,
  `{ exec: [env, -S, "A=b \${{ params.version }}"] }`,
  `{ exec: [bash, --rcfile, /dev/null, -c, ${version}] }`,
  `{ exec: [python3, -W, ignore, -c, ${version}] }`,
  `{ exec: [perl, -e, a, -e, ${version}] }`,
  `{ exec: [awk, -F, ":", ${version}] }`,
  `{ exec: [ssh, host, echo, ${version}] }`,
  `{ exec: [python3, -c, ${version}] }`,
  `{ run: ${version} }`,
  `{ run: cmd.run, args: [${version}] }`,
  `{ run: cmd.run, with: { command: ${version} } }`,
  `{ run: cmd.exec, with: { program: sh, args: [-c, ${version}] } }`,
  `{ run: ansible.builtin.shell, with: { cmd: ${version} } }`,
  `{ run: ansible.builtin.command, with: { argv: [sh, -c, ${version}] } }`,
  `{ run: ansible.builtin.apt, args: ["name=\${{ params.version }}"] }`,
  `{ run: a.b, with: { ${version}: c } }`,
  `{ sh: a, on: ${version} }`,
  `{ sh: a, user: ${version} }`,
  `{ reboot: { command: ${version} } }`,
  `{ push: { from: ${version}, to: b } }`,
])("keeps a parameter from becoming code in %s", (step) => {
  expect(checkRunbook(withStep(step)).problems).toEqual([{ line: 6, message: expect.stringContaining("${{ }}") }]);
});

test.each([
  `{ exec: [sh, -c, 'echo "$1"', sh, ${version}] }`,
  `{ exec: [sudo, shopctl, install, ${version}] }`,
  `{ exec: [sudo, -u, app, shopctl, ${version}] }`,
  `{ exec: [sudo, -n, --, shopctl, ${version}] }`,
  `{ exec: [env, "A=\${{ params.version }}", flock, /tmp/l, timeout, 5, shopctl, ${version}] }`,
  `{ exec: [python3, tool.py, ${version}] }`,
  "{ exec: [echo, '${{ strings.quote(params.version) }}'] }",
  `{ run: ansible.builtin.command, with: { argv: [echo, ${version}], chdir: ${version} } }`,
  "{ on: lb-1, exec: [a, '${{ member.id }}', '${{ member.labels.port }}', '${{ steps.first.exitCode }}'] }",
  "{ id: own, sh: a, undo: { sh: b, when: steps.own.changed } }",
  "{ sh: a, when: '${{ member.facts.disks.exists(d, d == params.version) }}' }",
])("takes a value as data in %s", (step) => {
  expect(checkRunbook(withStep(step)).problems).toBeUndefined();
});

test.each([
  "member.facts.os",
  "member",
  "member['fa' + 'cts']",
  "steps.first.stdout",
  "steps.first",
  "steps['first'].value.a",
])("a step with on takes in no %s", (expression) => {
  const { problems } = checkRunbook(withStep(`{ on: lb-1, sh: a, env: { A: "\${{ ${expression} }}" } }`));
  expect(problems).toEqual([{ line: 6, message: expect.stringContaining("takes in no facts or output") }]);
});

test.each([
  ["", 1, "name: it is missing"],
  ["- a", 1, "it must be a map"],
  ["name: x\ntarget: *\n", 2, "put the value in quotes"],
  ["name: x\ntarget: *-web\n", 2, "put the value in quotes"],
  [head.replace(" ", "\u00a0"), 1, "a no-break space"],
  [head.replace("  - {", "\t- {"), 5, "not with tabs"],
  [`\`\`\`yaml\n${head}\`\`\``, 1, "this line is Markdown"],
  ["name: x\nname: y", 2, "given twice"],
  ["name: x\nsteps: &a [*a]", 2, "inside its own anchor"],
  [head.replace("'*'", "web and"), 3, "target:"],
  [head.replace("'*'", version), 3, "narrow it with --limit"],
  [`${head}stages: [{ target: a, steps: [{ sh: a }] }]`, 3, "in each stage"],
  [`${head}rollout: { batch: [1, 0] }`, 6, "a number of members from 1 up"],
  [head.replace("version: {}", "version: { required: yes }"), 2, "true or false"],
  [head.replace("version: {}", "version: { type: string }"), 2, "use one of text"],
  [head.replace("version: {}", "version: { pattern: '(a' }"), 2, "pattern:"],
  [head.replace("version: {}", "version: { type: number, default: one }"), 2, "must be a number"],
  [head.replace("version: {}", "TOKEN: {}"), 2, "PARAM_TOKEN too"],
  [head.replace("type: secret", "type: secret, default: a"), 2, "a secret can have none"],
  [head + "  - sh: a\n".repeat(100), 1, "101 steps, and the limit is 100"],
  [`${head}#${"a".repeat(300_000)}`, 1, "256 KiB"],
])("refuses the whole file, case %#", (source, line, advice) => {
  expect(checkRunbook(source).problems[0]).toEqual({ line, message: expect.stringContaining(advice) });
});

test("reports every problem at once, and a file that is missing", () => {
  const source = `${withStep("{ push: { from: gone, to: b } }")}  - { sh: a, when: nope }`;
  expect(checkRunbook(source, () => false).problems.map(({ line }) => line)).toEqual([6, 7]);
});

test("guesses at no value", () => {
  const step =
    "{ run: a.b, args: [1.10, ~], with: { mode: 0755, state: no, n: 1e3, on: 2026-01-01, list: [true], empty: } }";
  expect(callsOf(withStep(step))[1]).toBe(
    `run a.b 1.10 '~' mode=0755 state=no n=1e3 on=2026-01-01 list:='["true"]' empty=''`,
  );
  const numbered = withStep(`{ exec: [a, ${version}] }`).replace("version: {}", "version: { type: number }");
  expect(callsOf(numbered, { version: "1.10" })[1]).toBe("exec a 1.10");
});

test("a plan shows no secret, and reads no value as a template", () => {
  const source = withStep(`{ exec: [a, ${version}, "x\${{ params.token + 'y' }}"] }`);
  expect(callsOf(source, { version: "${{ params.token }}", token: "hunter2" })[1]).not.toContain("hunter2");
});

test("reads a file with a BOM, CRLF and blank lines like a clean one", () => {
  const clean = withStep("sh: |\n      a\n      b");
  expect(callsOf(`\uFEFF\n${clean.replaceAll("\n", "\r\n")}\r\n\r\n`)).toEqual(callsOf(clean));
});

test("the shipped schema is today's, takes the examples as an editor reads them, and refuses mistakes", () => {
  const shipped = JSON.parse(readFileSync("docs/runbook.schema.json", "utf8"));
  expect(shipped, "run: muster runbook schema > docs/runbook.schema.json").toEqual(jsonSchema());
  const isValid = new Ajv({ allowUnionTypes: true }).compile(shipped);
  const examples = readdirSync("examples/runbooks").filter((name) => name.endsWith(".yml"));
  expect(examples.length).toBeGreaterThan(2);
  for (const name of examples)
    expect(isValid(parse(readFileSync(`examples/runbooks/${name}`, "utf8"))), name).toBe(true);
  for (const step of ["{ sh: a, timout: 5s }", "{ exec: a }", "{ wait: soon }", "{ sh: a, ok_exit: [x] }"]) {
    expect(isValid(parse(withStep(step))), step).toBe(false);
  }
});
