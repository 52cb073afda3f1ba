import type { RunRequestInit } from "@muster/protocol";
import { type Content, type FileClient, Offer } from "@muster/transfer";
import type { Connection } from "./connection.ts";
import type { HeldBack } from "./files.ts";
import { JobHandle } from "./job-handle.ts";
import type { Published } from "./publish.ts";

/**
 * Publishes a push whose one large content has not been uploaded, and sends that straight to the member if it can.
 * Either way it returns only once the job no longer needs this process: the member has succeeded, or the content is
 * stored.
 */
export async function publishWithContent(
  connection: Connection,
  fileClient: FileClient,
  { content, mustStore }: HeldBack,
  request: RunRequestInit,
  publish: (request: RunRequestInit) => Promise<Published>,
  hasRequestId: boolean,
): Promise<Published> {
  const { signal } = fileClient.options;
  if (mustStore || !(await isWorthOffering(connection, fileClient, content, request))) {
    await fileClient.upload(content);
    const published = await publish(request);
    if (!hasRequestId) return published;
    // A repeated request gets the first one's job, which may be waiting for an offer. Any other job needs no such call,
    // and an older mesh refuses it.
    await new Offer(fileClient, content, { grantId: published.grantId ?? "" }).announceStored(signal).catch(() => {});
    return published;
  }
  signal.throwIfAborted();
  const { takeStream: _, ...published } = await publish({ ...request, offeredFile: content.sha256 });
  const { jobId, grantId = "" } = published;
  try {
    await supply(connection, jobId, new Offer(fileClient, content, { grantId }), signal);
  } catch (error) {
    // Whoever cancelled the transfer goes on to cancel the job, and needs its id.
    if (signal.aborted) return published;
    await connection.jobs.CancelJob({ jobId }, connection.options).catch(() => {});
    throw error;
  }
  return published;
}

/** On any failure the answer is no. The upload or the job then fails in the same way, and says so. */
async function isWorthOffering(
  { publisher }: Connection,
  fileClient: FileClient,
  content: Content,
  request: RunRequestInit,
): Promise<boolean> {
  try {
    const [{ sha256: missing, received, takesOffers }, { members }] = await Promise.all([
      fileClient.findMissing([content]),
      publisher.Publish({ ...request, dryRun: true }, { signal: fileClient.options.signal }),
    ]);
    const isNew = missing.length > 0 && !received[content.sha256];
    return takesOffers && isNew && members.length === 1 && members.every(({ online }) => online);
  } catch {
    return false;
  }
}

/** After any result but success, the content is stored too: the job may be retried, or its lost member may return. */
async function supply(connection: Connection, jobId: string, offer: Offer, cancelled: AbortSignal): Promise<void> {
  const [ended, succeeded, supplied] = [new AbortController(), new AbortController(), new AbortController()];
  const job = new JobHandle(connection, Promise.resolve({ jobId }), {
    known: true,
    watch: (request) => connection.jobs.WatchJob(request, { signal: supplied.signal }),
  });
  job.results().then(
    (results) => {
      if (results.every(({ status }) => status === "succeeded")) succeeded.abort();
      ended.abort();
    },
    () => {},
  );
  try {
    // What stops the offer for good stops the upload too, which then reports it.
    await offer.serve(AbortSignal.any([cancelled, ended.signal])).catch(() => {});
    await offer.store(AbortSignal.any([cancelled, succeeded.signal]));
  } catch (error) {
    if (!succeeded.signal.aborted) throw error;
  } finally {
    supplied.abort();
  }
}
