/** A value that the gateway wrote into the page. */
export function metaContent(name: "style-nonce" | "sign-in-refusal"): string {
  return decodeURIComponent(document.querySelector<HTMLMetaElement>(`meta[name="${name}"]`)?.content ?? "");
}
