// A forwarded connection must keep the difference between an orderly end and a reset, or half a message could pass for the
// whole.
import { readSync } from "node:fs";
import type { Socket } from "node:net";

/**
 * Calls `onEnd` when a socket's data ends, with the error if that was really a reset. When a reset arrives together with
 * data, libuv reports an orderly end and leaves the error unread.
 */
export function whenDataEnds(socket: Socket, onEnd: (error?: Error) => void): void {
  socket.prependOnceListener("end", () => {
    const { fd = -1 } = (socket as { _handle?: { fd: number } })._handle ?? {};
    try {
      if (fd >= 0) readSync(fd, Buffer.alloc(1));
    } catch (error) {
      return onEnd(error as Error);
    }
    onEnd();
  });
}

/** Resets a connection, unless all that it was to send has been sent. */
export function abortConnection(socket: Socket): void {
  if (socket.writableEnded || socket.destroyed) socket.destroy();
  else socket.resetAndDestroy();
}
