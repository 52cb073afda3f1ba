import { messageOf } from "@muster/base";
import { fetchJson } from "../api/http.ts";
import { readStanding } from "../api/identity.ts";
import { metaContent } from "../meta.ts";

/** What the person must be told of how the page was opened. */
export interface Arrival {
  /** Why a link or single sign-on did not sign anyone in. */
  readonly refusal?: string;
  /** Who was signed in, if a link has put someone else in that one's place. */
  readonly replaced?: string;
}

/** Uses the link or the refusal that the page was opened with, if any. */
export async function arrive(): Promise<Arrival> {
  const link = new URLSearchParams(location.hash.slice(1)).get("link");
  const refusal = metaContent("sign-in-refusal");
  if (!link && !refusal) return {};
  // The secret leaves the address bar and the history at once.
  history.replaceState(null, "", refusal ? "/" : location.pathname + location.search);
  if (!link) return { refusal };
  try {
    const before = (await readStanding()).identity?.token;
    await fetchJson("/auth/sign-in", { link });
    return before && before.uid !== (await readStanding()).identity?.token.uid ? { replaced: before.name } : {};
  } catch (error) {
    return { refusal: messageOf(error) };
  }
}
