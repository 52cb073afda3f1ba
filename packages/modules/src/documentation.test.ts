import { expect, test, vi } from "vitest";
import { DocumentationReader } from "./documentation.ts";

const pageOf = (python: string) => new DocumentationReader().of("/absent/module.py", Buffer.from(python));

test("a value may go on in a line that is not indented, as it may for Ansible", () => {
  const page = pageOf(`DOCUMENTATION = r'''
short_description: "Paints
a wall."
options:
  colour:
    description:
    - 'One that
    dries.'
    choices: [red,
    green]
'''`);
  expect(page.summary).toBe("Paints a wall.");
  expect(page.options).toBe("    colour (str; one of red, green)\n        One that dries.\n");
});

test("Python's own continuation lines are followed", () => {
  expect(pageOf("DOCUMENTATION = \\\n  '''\nshort_description: Paints \\\na wall\n'''").summary).toBe("Paints a wall.");
});

test("a page with a quote that never closes is an empty one", () => {
  expect(pageOf(`DOCUMENTATION = '''\nshort_description: "Paints\noptions:\n'''`).summary).toBe("");
});

test("looks up a fragment once, however many modules share it", () => {
  const findFragment = vi.fn(() => undefined);
  const reader = new DocumentationReader(findFragment);
  const source = Buffer.from('DOCUMENTATION = """\nextends_documentation_fragment: files\n"""');
  for (const path of ["a.py", "b.py"]) reader.of(path, source);
  expect(findFragment.mock.calls).toEqual([["files"]]);
});
