import { excerpt, isJsonObject, quote } from "@muster/base";
import { isPersonName, limits, MusterError } from "@muster/protocol";
import type { Mapping, OidcSettings } from "./oidc-settings.ts";

/** What an identity provider says of a person. */
export type Claims = Readonly<Record<string, unknown>> & { readonly iss: string; readonly sub: string };

type Rules = Pick<OidcSettings, "name_claim" | "groups_claim" | "mappings">;

/** A claim by its whole name, or else by a path with dots, such as `realm_access.roles`. */
export function claimAt(claims: Claims, name: string): unknown {
  const own = (value: unknown, key: string): unknown =>
    isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  return own(claims, name) ?? name.split(".").reduce(own, claims) ?? undefined;
}

/** One word with an "@", which is safe in a log and which no token can have as its name. */
export function nameOf(claims: Claims, { name_claim }: Rules): string {
  // Some providers let anyone claim any address.
  const isUnverified = name_claim === "email" && String(claims.email_verified) === "false";
  const given = claimAt(claims, name_claim);
  const word = (typeof given === "string" && given && !isUnverified ? given : claims.sub).replace(/[\s\p{C}]/gu, "_");
  const short = excerpt(word, limits.nameLength - 100);
  return isPersonName(short) ? short : `${short}@${excerpt(new URL(claims.iss).hostname, 99)}`;
}

/** The first mapping, in the file's order, whose group the person is in. With none, there is no entry. */
export function mappingOf(claims: Claims, rules: Rules): Mapping {
  const { groups_claim: claim, mappings } = rules;
  const refusal = (reason: string): MusterError =>
    new MusterError("PERMISSION_DENIED", `${nameOf(claims, rules)} may not sign in: ${reason}`);
  const given = claimAt(claims, claim);
  if (given === undefined) {
    // A provider may send a pointer in place of a long list.
    const wasTooLong = claims.hasgroups || (isJsonObject(claims._claim_names) && claim in claims._claim_names);
    throw refusal(
      wasTooLong
        ? `the identity provider left out the claim ${quote(claim)} as too long; have it send only the groups that muster maps`
        : `the identity provider sent no claim ${quote(claim)}; check the client's scopes there, and groups_claim here`,
    );
  }
  const groups = [given].flat().map(String);
  const mapping = mappings.find(({ group }) => groups.includes(group));
  if (mapping) return mapping;
  const found = groups.length > 0 ? `has ${excerpt(groups.map(quote).join(", "), 300)}` : "is empty";
  throw refusal(`no group in the claim ${quote(claim)} is mapped to a role, and the claim ${found}`);
}
