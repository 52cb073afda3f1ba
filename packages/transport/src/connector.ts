import type { Socket } from "node:net";
import type { ChannelCredentials } from "@grpc/grpc-js";
import type { DialTarget } from "./dial-target.ts";

/** An agent offers this beside h2, to say that others may shake hands first. No server ever chooses it. */
export const mayWaitProtocol = "muster-may-wait";

interface ConnectorOptions extends Pick<DialTarget, "tunnel"> {
  readonly mayWait?: boolean | undefined;
  onConnected(): void;
}

/**
 * grpc-js opens the TCP connection itself, and its connector is the one place at which it hands that over.
 * This leads it through the dial target's tunnel, and drops a handshake whose channel has been closed. grpc-js would
 * let that go on, and a busy publisher would then spend all its time on handshakes with agents that had given up.
 */
export function withOwnConnector(
  shared: ChannelCredentials,
  { tunnel, mayWait, onConnected }: ConnectorOptions,
): ChannelCredentials {
  const credentials: ChannelCredentials = Object.create(shared);
  const create = credentials._createSecureConnector.bind(credentials);
  credentials._createSecureConnector = (...args) => {
    const connector = create(...args);
    const { connectionOptions } = connector as unknown as { connectionOptions: { ALPNProtocols: string[] } };
    if (mayWait) connectionOptions.ALPNProtocols.push(mayWaitProtocol);
    const secure = connector.connect.bind(connector);
    const handshaking = new Set<Socket>();
    let isClosed = false;
    connector.connect = async (socket) => {
      if (isClosed) throw new Error("the channel was closed");
      onConnected();
      handshaking.add(socket);
      try {
        return await secure(tunnel ? ((await tunnel(socket)) as Socket) : socket);
      } finally {
        handshaking.delete(socket);
      }
    };
    connector.destroy = () => {
      isClosed = true;
      for (const socket of handshaking) socket.destroy();
    };
    return connector;
  };
  return credentials;
}
