import type {
  OpenTunnelRequestInit,
  OpenTunnelResponse,
  OpenTunnelResponseJson,
  TunnelFrame,
  TunnelFrameJson,
} from "@muster/protocol";

/** A request in protobuf's JSON, which takes numbers for 64-bit fields. So only bytes need converting. */
export function requestToText(request: OpenTunnelRequestInit): string {
  const { frame } = request;
  return JSON.stringify(frame?.data ? { frame: { ...frame, data: toBase64(frame.data) } } : request);
}

export function responseFromJson({ opened, frame }: OpenTunnelResponseJson): OpenTunnelResponse {
  if (opened === undefined) return { frame: frame && frameFromJson(frame) };
  const seconds = Number.parseFloat(opened.resumeWithin ?? "0");
  return { opened: { ...opened, resumeWithin: { seconds: Math.trunc(seconds), nanos: (seconds % 1) * 1e9 } } };
}

/** A browser has no Buffer. A tunnel's ends use only what it shares with Uint8Array. */
export const asBuffer = (bytes: Uint8Array): Buffer => bytes as Buffer;

function frameFromJson({ offset, ack, data, stderr, ...others }: TunnelFrameJson): TunnelFrame {
  return {
    ...others,
    offset: Number(offset),
    ack: ack === undefined ? undefined : Number(ack),
    data: data === undefined ? undefined : fromBase64(data),
    stderr: stderr === undefined ? undefined : fromBase64(stderr),
  };
}

function toBase64(bytes: Uint8Array): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

function fromBase64(text: string): Buffer {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return asBuffer(bytes);
}
