import { Notifier } from "@muster/base";
import { hasCode, MusterError, type OpenTunnelResponse } from "@muster/protocol";
import type { DialTunnel } from "@muster/tunnel";
import { call, errorOf } from "./http.ts";
import { report } from "./outage.ts";
import { requestToText, responseFromJson } from "./tunnel-json.ts";

/** The gateway sends a message at least every 4 s, so a longer silence is a dead connection. */
const silenceMs = 15_000;

/** One call of OpenTunnel, over the gateway's WebSocket. The tunnel's windows bound what waits in either direction. */
export const dialTunnel: DialTunnel = (signal) => {
  const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/v1/tunnel`);
  const unsent: string[] = [];
  const inbox: string[] = [];
  const news = new Notifier();
  let hasOpened = false;
  let isBroken = false;

  function giveUp(): void {
    isBroken = true;
    news.notify();
  }
  let watchdog = setTimeout(giveUp, silenceMs);
  socket.onclose = giveUp;
  socket.onopen = () => {
    hasOpened = true;
    for (const text of unsent.splice(0)) socket.send(text);
  };
  socket.onmessage = ({ data }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(giveUp, silenceMs);
    inbox.push(data);
    news.notify();
  };

  async function* responses(): AsyncGenerator<OpenTunnelResponse> {
    try {
      while (inbox.length > 0 || !isBroken) {
        if (inbox.length === 0) await news.wait(signal);
        for (const text of inbox.splice(0)) {
          const { error, ...response } = JSON.parse(text);
          if (error) throw errorOf(error);
          if (response.opened || response.frame) yield responseFromJson(response);
        }
      }
    } finally {
      clearTimeout(watchdog);
      socket.onmessage = null;
      socket.close();
    }
    throw hasOpened ? new MusterError("UNAVAILABLE", "the connection to the mesh broke") : await whyRefused(signal);
  }

  return {
    send(request) {
      if (socket.readyState === WebSocket.CONNECTING) unsent.push(requestToText(request));
      else if (socket.readyState === WebSocket.OPEN) socket.send(requestToText(request));
    },
    responses: responses(),
  };
};

/** A browser does not tell a page why a handshake failed. An ordinary call tells the likely causes apart. */
async function whyRefused(signal: AbortSignal): Promise<unknown> {
  try {
    await call("WhoAmI", {}, signal);
    return new MusterError(
      "UNAVAILABLE",
      "the mesh answers, but not over a WebSocket: a proxy on the way may block it",
    );
  } catch (error) {
    if (hasCode(error, "UNAUTHENTICATED")) report("OpenTunnel", error);
    return signal.aborted ? signal.reason : error;
  }
}
