import { useState } from "react";

/** One id for as long as a dialog is open, so that pressing its button again after an error runs nothing twice. */
export function useRequestId(): string {
  // A page that is served without TLS has no `crypto.randomUUID`.
  return useState(() => `console-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`)[0];
}
