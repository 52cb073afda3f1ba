import { expect, test } from "vitest";
import { marksInPython } from "./argument-spec.ts";
import { DocumentationReader } from "./documentation.ts";
import { ImportedMarks } from "./imported-marks.ts";
import { marksInComments, noLogOf } from "./no-log.ts";

const secretsIn = (python: string) => noLogOf([marksInPython(python)])?.names;

test.each([
  ["dict(name=dict(), token=dict(type='str', no_log=True))", ["token"]],
  ['{"name": {}, "token": {"aliases": ["key", "pat"], "no_log": True}}', ["key", "pat", "token"]],
  ["dict(auth=dict(options=dict(user=dict(), key=dict(no_log=True))))", ["key"]],
  ["spec['token'] = dict(no_log=True)", ["token"]],
  ["spec['token']['no_log'] = True", ["token"]],
  ["spec['token'].update(no_log=True)", ["token"]],
  ["spec['token'].update({'no_log': True})", ["token"]],
  ["spec['token'].setdefault('no_log', True)", ["token"]],
  ["dict(token=option(no_log=hidden))", ["token"]],
  ["dict(token=dict(no_log=False if debug else True))", ["token"]],
  ["module.no_log_values.add(module.params['token'])", ["token"]],
  ["dict(db_pass=dict(aliases=['pw']), update_password=dict(no_log=False), bypass=dict())", ["db_pass", "pw"]],
  ["# token=dict(no_log=True)\nTEXT = '''dict(key=dict(no_log=True)) ' '''", []],
  ["def __init__(self, no_log=False):\n  super().__init__(spec, no_log=no_log)", []],
])("finds the secrets in %s", (python, names) => {
  expect(secretsIn(python)).toEqual(names);
});

test.each([
  "spec[name]['no_log'] = True",
  "spec = {NAME: {'no_log': True}}",
  "spec = {prefix + 'token': {'no_log': True}}",
  "hidden = dict(no_log=True)",
  "def option(secret):\n  return dict(no_log=secret)",
  "module = AnsibleModule(argument_spec=spec, no_log=True)",
  "dict(token=dict(no_log=True, aliases=OLD_NAMES))",
])("does not claim to know the secrets of %s", (python) => {
  expect(secretsIn(python)).toBeUndefined();
});

test("follows imports through module_utils, and leaves out what is not imported", () => {
  const home = "ansible_collections/acme/cloud/plugins";
  const utils = new Map([
    [`${home}/module_utils/api.py`, "from .auth import (\n  spec,\n)"],
    [
      `${home}/module_utils/auth/__init__.py`,
      "from ansible.module_utils import urls\nspec = dict(key=dict(no_log=True))",
    ],
    [`${home}/module_utils/other.py`, "dict(name=dict(no_log=True))"],
    ["ansible/module_utils/urls.py", "dict(proxy_secret=dict(no_log=True))"],
  ]);
  const source = Buffer.from("from ..module_utils import api\ndict(key=dict(aliases=['access']))");
  const marks = new ImportedMarks().of(`${home}/modules/vm.py`, source, (path) => Buffer.from(utils.get(path) ?? ""));
  expect(noLogOf(marks)).toEqual({ names: ["access", "key", "proxy_secret"] });
});

test("takes marks, aliases and the names of passwords from the documentation", () => {
  const source = `DOCUMENTATION = '''
options:
  name: {}
  admin_password: {}
  auth:
    suboptions:
      token: { no_log: true, aliases: [pat] }
'''`;
  const { marks } = new DocumentationReader().of("/absent/module.py", Buffer.from(source));
  expect(noLogOf([marks])).toEqual({ names: ["admin_password", "pat", "token"] });
});

test("a file in any language marks its secrets in a comment", () => {
  const script = '#!/bin/sh\n# no_log: token, api_key\n  // NO_LOG: pin\necho "no_log: name"';
  expect(noLogOf([marksInComments(script)])).toEqual({ names: ["api_key", "pin", "token"] });
});
