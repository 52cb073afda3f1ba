import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { scratchDir } from "../../../../test/support/muster.ts";
import { readOidcSettings } from "./oidc-settings.ts";

const dir = scratchDir();
afterAll(() => rmSync(dir, { recursive: true }));

function read(content: string | Buffer) {
  writeFileSync(join(dir, "oidc.yaml"), content);
  return readOidcSettings(join(dir, "oidc.yaml"));
}

const head = "issuer: https://id.example.com\nclient_id: 0012345678901234567890\n";
const withMapping = (mapping: string): string => `${head}mappings:\n  - group: sre\n    ${mapping}\n`;
const clean = withMapping("role: operator\n    target: I@role:web\n    functions: deploy.*");

test("reads a file as people save it, and keeps every digit of an id", () => {
  const settings = read(clean);
  expect(settings).toMatchObject({
    client_id: "0012345678901234567890",
    mappings: [{ group: "sre", role: "operator", scope: { target: "I@role:web", functions: ["deploy.*"] } }],
  });
  const saved = `\ufeff\n${clean}\n\n`.replaceAll("\n", "\r\n");
  expect([read(saved), read(Buffer.from(saved, "utf16le"))]).toEqual([settings, settings]);
});

test.each([
  [withMapping("role: root"), /line 5: role: it must be one of viewer, operator, admin/],
  [withMapping("role: admin\n    targets: web-*"), /line 6: targets: there is no such setting/],
  [withMapping("role: admin\n    target:"), /line 6: target: it is empty/],
  [withMapping("role: admin\n    functions: []"), /line 6: functions: it is empty/],
  [withMapping("role: admin\n    target: G@os:Debian"), /line 4: .*ids and labels alone/],
  [withMapping("role: admin\n    role: viewer"), /line 6: .*unique/],
  [withMapping("role: admin").replace("https", "http"), /line 1: issuer: it must be an https/],
  [`${head}mappings: []`, /line 3: mappings: it is empty/],
  [head, /mappings: it is missing/],
  ["", /issuer: it is missing/],
  [`${clean}client_secret_file: gone`, /cannot read .*gone/],
])("refuses the %#th bad file, and says where", (content, message) => {
  expect(() => read(content)).toThrow(message);
});
