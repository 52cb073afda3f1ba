import { X509Certificate } from "node:crypto";
import { Backoff, sleep } from "@muster/base";

const dayMs = 86_400_000;

/** A certificate is valid from this long before it was made, for machines whose clocks are behind. */
export const backdatingMs = dayMs;

export function expiryOf(pem: string): Date {
  return new Date(new X509Certificate(pem).validTo);
}

/** A certificate is renewed after a third of its life, or ten days. That leaves the rest for outages. */
function scheduleOf(pem: string): { readonly madeAt: number; readonly keptMs: number } {
  const madeAt = Date.parse(new X509Certificate(pem).validFrom) + backdatingMs;
  return { madeAt, keptMs: Math.max(1000, Math.min((expiryOf(pem).getTime() - madeAt) / 3, 10 * dayMs)) };
}

export function isDueForRenewal(pem: string): boolean {
  const { madeAt, keptMs } = scheduleOf(pem);
  return Date.now() >= madeAt + keptMs;
}

/**
 * Calls `renew`, which returns the new certificate, whenever that is due. It ends only by throwing the signal's reason.
 */
export async function keepRenewing(
  first: string,
  renew: () => Promise<string>,
  onFailure: (error: unknown) => void,
  signal: AbortSignal,
): Promise<never> {
  for (let pem = first; ; ) {
    const { madeAt, keptMs } = scheduleOf(pem);
    // A machine whose clock is ahead would otherwise renew without pause. A fleet that joined together spreads out.
    if (pem !== first) await sleep(keptMs / 10, signal);
    const dueAt = madeAt + keptMs * (0.8 + 0.2 * Math.random());
    const latest = performance.now() + keptMs;
    // In short steps, since a timer stands still while its machine sleeps.
    while (Date.now() < dueAt && performance.now() < latest)
      await sleep(Math.min(dueAt - Date.now(), keptMs, 600_000), signal);
    for (const backoff = new Backoff(500, Math.min(keptMs, 600_000)); ; await backoff.wait(signal)) {
      try {
        pem = await renew();
        break;
      } catch (error) {
        signal.throwIfAborted();
        onFailure(error);
      }
    }
  }
}
