import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { rootCertificates } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { Channel } from "./channel.ts";

test.each(["", "ws://"])(
  "closing a channel to %s127.0.0.1 drops a handshake that was never answered",
  async (scheme) => {
    const server = createServer().listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const address = `${scheme}127.0.0.1:${(server.address() as AddressInfo).port}`;
    const channel = new Channel({ address, service: "publisher", ca: rootCertificates[0] ?? "" });
    const patience = new AbortController();
    const call = channel.stub("ContextService").ListGroups({}, { signal: patience.signal });
    const [socket] = (await once(server, "connection")) as [Socket];
    await once(socket, "data");

    patience.abort(new Error("gave up"));
    await expect(call).rejects.toThrow("gave up");
    channel.close();
    await once(socket, "close", { signal: AbortSignal.timeout(10_000) });
  },
);
