import { createPublicKey, type KeyObject } from "node:crypto";
import { invalid } from "@muster/protocol";
import { hashOf } from "./secrets.ts";

export function readPublicKey(pem: string): KeyObject {
  try {
    const key = createPublicKey(pem);
    if (key.asymmetricKeyDetails?.namedCurve === "prime256v1") return key;
  } catch {}
  throw invalid("the public key must be a P-256 key, as PEM");
}

export function keyHashOf(key: KeyObject): string {
  return hashOf(key.export({ type: "spki", format: "der" }));
}
